# collscope. Everything generated goes under $(BUILD).
#
#   make            the command and the capture library
#   make lib        the capture library alone
#   make setup GOAL install the Debian or Ubuntu packages that GOAL needs, then make it
#   make demo       profile a bundled program
#   make check      run the tests
#   make fuzz       fuzz the parsers with clang's libFuzzer; SECONDS=60 for each
#   make lint       run the formatters' and linters' checks
#   make bench      measure speed against other tools; ONLY=capture picks benchmarks
#   make install    copy to $(DESTDIR)$(PREFIX)

# What is installed decides how the rest of this file reads, so the other goals get a fresh make.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
GOALS = $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup $(GOALS)
setup:
	@.ci/setup $(GOALS)
	$(if $(GOALS),@$(MAKE) --no-print-directory -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) $(GOALS))
$(GOALS): setup
	@:
else

MPICC ?= mpicc
BUILD ?= build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2

INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags otf2 hwloc))
COMPILE = $(MPICC) -std=c11 -D_GNU_SOURCE -I. $(INCLUDES) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS)
LINK = $(MPICC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

sources = $(sort $(wildcard $(1)/*.c $(1)/*/*.c))
have = $(shell pkg-config --exists $(1) && echo yes)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

FORMATS = $(BUILD)/obj/formats.a
FORMATS_LIBS := $(shell pkg-config --silence-errors --libs otf2 zlib) -lm -ldl -lpthread
ANALYZER = $(BUILD)/obj/analyzer.a
ANALYZER_LIBS = $(FORMATS_LIBS)

.PHONY: all lib
all: lib $(BUILD)/bin/collscope
lib: $(BUILD)/lib/libcollscope.so $(BUILD)/lib/collscope/core.so
ifeq ($(call have,libdw),yes)
lib: $(BUILD)/lib/collscope/symbols
else
$(info Without libdw-dev, call sites get addresses but no names.)
endif

# cairo is loaded when a picture is drawn, so only its headers are used here.
ifeq ($(call have,cairo),yes)
INCLUDES += -DCS_HAVE_CAIRO $(patsubst -I%,-isystem %,$(shell pkg-config --cflags cairo))
else
$(info Without libcairo2-dev, collscope draws no pictures.)
endif

.PHONY: plot-picture
plot-picture: $(BUILD)/bin/collscope $(BUILD)/bench/generate
	rm -rf $(BUILD)/picture
	$(BUILD)/bench/generate $(BUILD)/picture few 64 1
	$(BUILD)/bin/collscope plot $(BUILD)/picture world:alltoallv:0 --colors log -o $(BUILD)/picture
	cp $(BUILD)/picture/world-alltoallv-0.png doc/plot.png

# Changes when the MPI or the flags do, so that one folder never mixes two builds.
$(BUILD)/obj/flags: FORCE
	@mkdir -p $(@D)
	@pkg-config --atleast-version=3 otf2 || { echo "OTF2 3 is missing: run 'make setup', or set PKG_CONFIG_PATH" >&2; exit 1; }
	@{ $(MPICC) -show; echo '$(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)'; } >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@
FORCE:

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fno-plt -fvisibility=hidden -MMD -MP -c $< -o $@

$(FORMATS): $(call objects,$(call sources,formats))
$(ANALYZER): $(call objects,$(filter-out %/main.c,$(call sources,analyzer)))
$(FORMATS) $(ANALYZER):
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/collscope: $(call objects,analyzer/main.c) $(ANALYZER) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

# The web page is one file inside the command. Its modules are joined in this order into one scope.
PAGE = analyzer/web/page
PAGE_CODE = $(patsubst %,$(PAGE)/%.js,units data dom bars grid matrix summaries links ranks calls call timeline main)

$(BUILD)/gen/page.html: $(PAGE)/page.html $(PAGE)/page.css $(PAGE_CODE)
	@mkdir -p $(@D)
	{ cat $<; echo '<style>'; cat $(PAGE)/page.css; echo '</style><script type="module">'; \
	  sed '/^import /{:more;/;$$/!{N;bmore};d}' $(PAGE_CODE); echo '</script>'; } >$@

$(call objects,analyzer/web/answer.c): $(BUILD)/gen/page.html
$(call objects,analyzer/web/answer.c): COMPILE += -Wa,-I$(BUILD)/gen
ifeq ($(call have,libmicrohttpd),yes)
$(call objects,analyzer/web/server.c): $(BUILD)/gen/have-microhttpd
$(BUILD)/gen/have-microhttpd: # rebuilds the server once the library is installed
	@mkdir -p $(@D) && touch $@
INCLUDES += -DCS_HAVE_MICROHTTPD $(shell pkg-config --cflags libmicrohttpd)
ANALYZER_LIBS += $(shell pkg-config --libs libmicrohttpd)
else
$(info Without libmicrohttpd-dev, there is no 'collscope serve'.)
endif

.PHONY: lint-web web-picture
lint-web:
	tests/web/node_modules/.bin/tsc -p tests/web
	tests/web/node_modules/.bin/eslint -c tests/web/eslint.config.js $(PAGE) tests/web
	tests/web/node_modules/.bin/prettier --config tests/web/package.json --check \
		$(PAGE)/*.js $(PAGE)/*.css tests/web/*.js

web-picture: all $(BUILD)/bench/generate
	node tests/web/picture.js $(BUILD) doc/web.png

# The wrappers and entry points are generated for the MPI at hand.
$(BUILD)/gen/generate: $(call objects,libtrace/generate/main.c) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ -ldl -o $@

$(BUILD)/gen/core.c $(BUILD)/gen/preload.c: $(BUILD)/gen/%.c: $(BUILD)/gen/generate
	$< $* >$@

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c
	$(COMPILE) -fPIC -fno-plt -fvisibility=hidden -MMD -MP -c $< -o $@

$(BUILD)/lib/collscope/core.so: $(BUILD)/gen/core.o $(call objects,$(wildcard libtrace/*.c)) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(FORMATS_LIBS) $(shell pkg-config --libs hwloc) -o $@

# It uses nothing of MPI, so --as-needed leaves the library out.
$(BUILD)/lib/libcollscope.so: $(BUILD)/gen/preload.o $(call objects,libtrace/preload/preload.c) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -ldl -lpthread -o $@

$(BUILD)/lib/collscope/symbols: $(call objects,analyzer/symbols/main.c) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ $(shell pkg-config --libs libdw) -ldl -o $@

# Test programs: tests/unit/*.c use cmocka and our code; tests/programs/*.c are plain MPI programs.
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(ANALYZER) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -lcmocka -o $@

$(TEST_PROGRAMS) $(BUILD)/bench/loop $(BUILD)/doc/demo: $(BUILD)/%: %.c $(wildcard tests/programs/*.h) $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE) -g $(LDFLAGS) $< -o $@

# Programs in other languages. bindings.F90 is built once for each Fortran binding.
MPIFC ?= $(patsubst ./%,%,$(dir $(MPICC)))$(subst mpicc,mpifort,$(notdir $(MPICC)))
MPICXX ?= $(patsubst ./%,%,$(dir $(MPICC)))$(subst mpicc,mpicxx,$(notdir $(MPICC)))
BINDINGS = $(addprefix $(BUILD)/tests/programs/bindings_,mpif mpi f08)
# mpif.h declares no interfaces, so gfortran objects to buffers of different types.
FORTRAN = $(MPIFC) -O0 -g -w -fallow-argument-mismatch $(LDFLAGS) \
	$(shell $(MPICC) -dM -E -include mpi.h -xc /dev/null | grep -qw OPEN_MPI && echo -DOPEN_MPI)

$(BINDINGS): $(BUILD)/tests/programs/bindings_%: tests/programs/bindings.F90
	@mkdir -p $(@D)
	$(FORTRAN) -DBINDING_$* $< -o $@

$(BUILD)/tests/programs/bindings.so: tests/programs/bindings.F90
	@mkdir -p $(@D)
	$(FORTRAN) -DBINDING_mpi -DPLUGIN -fPIC -shared $< -o $@

$(BUILD)/tests/programs/solver: tests/programs/solver.cpp
	@mkdir -p $(@D)
	$(MPICXX) -O0 -g -Wall $(WERROR) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX $(LDFLAGS) $< -o $@

# It must not have MPI until it opens a plugin.
$(BUILD)/tests/programs/plugin_host: private LDFLAGS += -Wl,--as-needed

$(BUILD)/tests/testbed/other_tool_without_init.so: tests/testbed/other_tool.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -DWITHOUT_INIT -fPIC -shared $< -o $@

test-programs: $(BINDINGS) $(addprefix $(BUILD)/tests/,programs/bindings.so programs/solver \
	testbed/other_tool_without_init.so)

.PHONY: check-osu
check-osu: all
	$(if $(OSU),,$(error Name your build of the OSU micro-benchmarks: make check-osu OSU=DIR))
	BUILD=$(BUILD) $(PYTHON) tests/osu.py "$(OSU)" $(if $(MPIEXEC),--launcher "$(MPIEXEC)")

# Benchmark programs, and test tools, that use our code.
TOOLS = $(patsubst %.c,$(BUILD)/%,$(filter-out bench/loop.c bench/no_exchange.c,$(wildcard bench/*.c tests/tools/*.c)))

$(TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(ANALYZER) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

.PHONY: test-programs clean
test-programs: all $(TOOLS) $(UNIT_TESTS) $(TEST_PROGRAMS)

# MPI libraries leak, and the preloaded library comes before the sanitizer's.
SANITIZE = -O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all
.PHONY: capture-programs check-sanitized
capture-programs: all $(filter $(BUILD)/tests/programs/capture_%,$(TEST_PROGRAMS))
check-sanitized:
	$(MAKE) CFLAGS='$(SANITIZE)' MPICC=mpicc.openmpi BUILD=$(BUILD)/asan capture-programs
	$(MAKE) CFLAGS='$(SANITIZE)' MPICC=mpicc.mpich BUILD=$(BUILD)/asan/mpich capture-programs
	ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 BUILD=$(BUILD)/asan \
		$(PYTHON) -m pytest tests/test_capture*.py

# Each of tests/fuzz/fuzz_*.c runs for SECONDS; ONLY=journal picks some.
SECONDS ?= 60
FUZZERS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_FLAGS = -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/fuzz/support.o $(ANALYZER) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -Wl,--wrap=cs_trace_guard,--wrap=cs_store_read $^ $(ANALYZER_LIBS) -o $@

.PHONY: fuzz fuzzers
fuzzers: $(FUZZERS)
fuzz: all $(BUILD)/bench/generate $(addprefix $(BUILD)/tests/,tools/fuzz_seeds programs/chunked programs/chunked_threads)
	OMPI_CC=clang MPICH_CC=clang $(MAKE) CFLAGS='$(FUZZ_FLAGS)' BUILD=$(BUILD)/fuzz fuzzers
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/fuzz/run.py --seconds $(SECONDS) $(ONLY)

clean:
	rm -rf $(BUILD)

.DELETE_ON_ERROR:
-include $(wildcard $(BUILD)/gen/*.d $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)

$(BUILD)/%.so: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -Wl,--as-needed -fPIC -shared $< -o $@
test-programs: $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/testbed/*.c))

$(BUILD)/bench/loop_f: bench/loop.f90
	@mkdir -p $(@D)
	$(subst mpicc,mpif90,$(MPICC)) -O2 $< -o $@

.PHONY: demo check lint bench install uninstall
test-programs: $(BUILD)/doc/demo

# Open MPI needs leave to run as root, and to put four ranks on fewer cores.
demo: export OMPI_ALLOW_RUN_AS_ROOT = 1
demo: export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1
demo: export OMPI_MCA_rmaps_base_oversubscribe = 1
demo: export PRTE_MCA_rmaps_default_mapping_policy = :oversubscribe
demo: all $(BUILD)/doc/demo
	@rm -rf $(BUILD)/demo
	$(subst mpicc,mpiexec,$(MPICC)) -n 4 $(BUILD)/bin/collscope run -o $(BUILD)/demo $(BUILD)/doc/demo
	$(BUILD)/bin/collscope analyze $(BUILD)/demo

check:
	$(MAKE) MPICC=mpicc.openmpi test-programs
	$(MAKE) MPICC=mpicc.mpich BUILD=$(BUILD)/mpich test-programs
	BUILD=$(BUILD) $(PYTHON) -m pytest -q -rs -p no:cacheprovider tests

C_FILES = $(shell git ls-files '*.c' '*.h' '*.cpp' 2>/dev/null)
TIDY = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
TIDY_FLAGS = -std=c11 -D_GNU_SOURCE -I. $(INCLUDES) \
	$(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint: $(TIDY) lint-web
	clang-format --dry-run -Werror $(C_FILES)
	flake8 $(shell git ls-files '*.py' 2>/dev/null)
	mypy --strict --ignore-missing-imports --cache-dir=$(BUILD)/mypy bench $(wildcard doc/*.py)
	shellcheck .ci/run .ci/setup $(shell git ls-files '*.sh')

SCRATCH ?= $(BUILD)/bench/scratch
bench: test-programs $(BUILD)/bench/loop $(BUILD)/bench/loop_f $(BUILD)/bench/no_exchange.so
	$(PYTHON) bench/main.py --build $(BUILD) --scratch $(SCRATCH) $(ONLY)

INSTALLED = bin/collscope lib/libcollscope.so lib/collscope/core.so lib/collscope/symbols
install: all
	for file in $(INSTALLED); do \
		[ ! -e $(BUILD)/$$file ] || install -D $(BUILD)/$$file $(DESTDIR)$(PREFIX)/$$file || exit; \
	done

uninstall:
	rm -f $(addprefix $(DESTDIR)$(PREFIX)/,$(INSTALLED))
	[ ! -d $(DESTDIR)$(PREFIX)/lib/collscope ] || rmdir $(DESTDIR)$(PREFIX)/lib/collscope

endif
