# collscope. Everything generated goes under $(BUILD). doc/install.md explains the settings.
#
#   make                the command, the capture library, the man page and the completion
#   make lib            the capture library alone
#   make setup GOAL     install the Debian or Ubuntu packages that GOAL needs, then make it
#   make demo           profile a bundled program
#   make install        copy to $(DESTDIR)$(PREFIX); `make uninstall` takes it away
#   make dist           pack the source
#   make check          run the tests
#   make check-quick    run the unit tests and the cheapest others, with MPICC's MPI alone
#   make check-install  build, install and use it with each compiler and MPI
#   make fuzz           fuzz the parsers with clang's libFuzzer; SECONDS=60 for each
#   make lint           run the formatters' and linters' checks; lint-layers only that of the includes
#   make references     write doc/commands.md and doc/settings.md from the option tables
#   make bench          measure speed against other tools; ONLY=capture picks benchmarks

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

# ---- Settings

# Not from the environment, where the name is common: `make clean` removes the folder.
BUILD = build
PREFIX ?= /usr/local

# `make install` takes over the settings on the last make's command line, so that it installs what
# was built.
SETTINGS = MPICC CC CPPFLAGS CFLAGS LDFLAGS PKG_CONFIG OTF2_CONFIG WITHOUT RPATH
ifeq ($(MAKECMDGOALS),install)
-include $(BUILD)/obj/settings.mk
endif
GIVEN := $(sort $(GIVEN) $(foreach name,$(SETTINGS),$(if $(filter command,$(origin $(name))),$(name))))

# CC is the compiler behind the MPI wrapper. Clusters often set it to the wrapper itself.
ifneq ($(filter mpi%,$(notdir $(CC))),)
MPICC ?= $(CC)
else ifneq ($(origin CC),default)
export OMPI_CC = $(CC)
export MPICH_CC = $(CC)
endif
MPICC ?= mpicc
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

# A tool of the same MPI: mpiexec.mpich for mpicc.mpich, and mpiexec for mpicc_abi.
beside = $(patsubst ./%,%,$(dir $(MPICC)))$(subst mpiexec_abi,mpiexec,$(subst mpicc,$(1),$(notdir $(MPICC))))
MPIFC ?= $(call beside,mpifort)
MPICXX ?= $(call beside,mpicxx)
LAUNCHER = $(or $(MPIEXEC),$(call beside,mpiexec))

quote = '$(subst ','\'',$(1))'
sources = $(sort $(wildcard $(1)/*.c $(1)/*/*.c $(1)/*/*/*.c))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

VERSION := $(shell sed -n 's/.*define CS_VERSION "\(.*\)"/\1/p' formats/base/common.h)

# The project's files: what git tracks, or in a tarball what is there.
FILES = $(sort $(wildcard $(shell { [ -e .git ] && git ls-files; } 2>/dev/null || \
	find Makefile README.md CHANGELOG.md LICENSE .ci .clang-* .flake8 .git?* \
		analyzer bench doc formats libtrace tests \
		-name node_modules -prune -o -name __pycache__ -prune -o ! -type d -print)))

.PHONY: all lib help clean FORCE
.DELETE_ON_ERROR:
all:

help:
	@sed -n 's/^#   make/make/p' Makefile

# ---- Libraries

package = $(shell $(PKG_CONFIG) $(1) 2>/dev/null)

ifeq ($(OTF2_CONFIG)$(call package,--atleast-version=3 otf2 && echo yes),yes)
OTF2_CFLAGS := $(call package,--cflags otf2)
OTF2_LIBS := $(call package,--libs otf2)
else
otf2 = $(shell $(or $(OTF2_CONFIG),otf2-config) $(1) 2>/dev/null)
$(if $(OTF2_CONFIG),$(if $(call otf2,--libs),,$(error OTF2_CONFIG=$(OTF2_CONFIG) is no working otf2-config)))
OTF2_CFLAGS := $(call otf2,--cppflags)
OTF2_LIBS := $(call otf2,--ldflags) $(or $(call otf2,--libs),-lotf2)
endif

OPTIONAL = libdw cairo libmicrohttpd
$(if $(filter-out $(OPTIONAL),$(WITHOUT)),$(error WITHOUT takes any of '$(OPTIONAL)', not '$(WITHOUT)'))
FOUND := $(foreach name,$(filter-out $(WITHOUT),$(OPTIONAL)),$(if $(call package,--modversion $(name)),$(name)))
without_libdw = Without libdw-dev, call sites get addresses but no names.
without_cairo = Without libcairo2-dev, collscope draws no pictures.
without_libmicrohttpd = Without libmicrohttpd-dev, there is no 'collscope serve'.
if_found = $(if $(filter $(1),$(FOUND)),$(2))
optional_libs = $(call if_found,$(1),$(call package,--libs $(1)))

INCLUDES := $(patsubst -I%,-isystem %,$(OTF2_CFLAGS) \
	$(foreach name,hwloc zlib libxxhash $(FOUND),$(call package,--cflags $(name)))) \
	$(call if_found,cairo,-DCS_HAVE_CAIRO) $(call if_found,libmicrohttpd,-DCS_HAVE_MICROHTTPD)
FORMATS_LIBS := $(OTF2_LIBS) $(or $(call package,--libs zlib),-lz) -lm -ldl -lpthread
ANALYZER_LIBS := $(FORMATS_LIBS) $(call optional_libs,libmicrohttpd)
ISOLATED_LIBS := $(FORMATS_LIBS) $(or $(call package,--libs hwloc),-lhwloc)
SYMBOLS_LIBS := $(call optional_libs,libdw) -ldl

# Libraries outside the system's folders are found at run time without LD_LIBRARY_PATH. That
# includes MPI, which some wrappers leave out, and cairo, which is loaded when a picture is drawn.
MPI_FLAGS := $(shell $(MPICC) -show 2>/dev/null)
ALL_LIBS := $(MPI_FLAGS) $(ANALYZER_LIBS) $(ISOLATED_LIBS) $(SYMBOLS_LIBS) $(call optional_libs,cairo)
RPATH ?= $(filter-out /lib% /usr/lib%,$(patsubst -L%,%,$(filter -L%,$(ALL_LIBS))))

# ---- Compiling

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. $(INCLUDES)
COMPILE = $(MPICC) $(LANGUAGE) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS)
COMPILE_OBJECT = $(COMPILE) -fPIC -fno-plt -fvisibility=hidden -MMD -MP -c $< -o $@
LINK_FLAGS = $(LDFLAGS) $(RPATH:%=-Wl,-rpath,%)
LINK = $(MPICC) $(CFLAGS) $(LINK_FLAGS) -Wl,--as-needed

# $(call require,HEADER,CONDITION,ADVICE)
require = printf '\043include <%s>\n\043if !(%s)\n\043error too old\n\043endif\n' '$(1)' '$(2)' | \
	$(COMPILE) -w -E -xc /dev/stdin >/dev/null || { echo "$(strip $(3)); see doc/install.md" >&2; exit 1; }
print_flags = printf '%s\n' $(call quote,$(or $(MPI_FLAGS),$(MPICC)) $(OMPI_CC) $(MPICH_CC) $(FOUND) $(INCLUDES) \
	$(CPPFLAGS) $(CFLAGS) $(LINK_FLAGS) $(ALL_LIBS))
print_settings = printf '%s\n' 'GIVEN = $(GIVEN)' $(foreach name,$(GIVEN),$(call quote,$(name) = $(value $(name))))

# Changes when the MPI or the flags do, so that one folder never mixes two builds. Otherwise nothing
# is written: the user who installs may only be able to read the build, as root on NFS.
$(BUILD)/obj/flags: FORCE
	@mkdir -p $(@D)
	@$(print_flags) | cmp -s - $@ || { \
		$(call require,mpi.h,MPI_VERSION >= 3,$(MPICC) compiles no MPI 3 program: set MPICC or CC); \
		$(call require,otf2/OTF2_GeneralDefinitions.h,OTF2_VERSION_MAJOR >= 3,\
			OTF2 3 is missing: run 'make setup' or set PKG_CONFIG_PATH or OTF2_CONFIG); \
		$(call require,hwloc.h,HWLOC_API_VERSION >= 0x20000,hwloc 2 is missing (libhwloc-dev)); \
		$(call require,zlib.h,1,zlib is missing (zlib1g-dev)); \
		$(call require,xxhash.h,XXH_VERSION_NUMBER >= 800,xxHash 0.8 is missing (libxxhash-dev)); \
		$(foreach name,$(filter-out $(FOUND),$(OPTIONAL)),echo "$(without_$(name))";) \
		$(print_flags) >$@; }
	@$(print_settings) | cmp -s - $(@D)/settings.mk || $(print_settings) >$(@D)/settings.mk

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE_OBJECT)

# It changes stacks with one large alloca(), which a probe of every page would fault on.
$(call objects,formats/runtime/stack.c): private COMPILE += -fno-stack-clash-protection

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c
	$(COMPILE_OBJECT)

-include $(wildcard $(BUILD)/gen/*.d $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)

FORMATS = $(BUILD)/obj/formats.a
ANALYZER = $(BUILD)/obj/analyzer.a
$(FORMATS): $(call objects,$(call sources,formats))
$(ANALYZER): $(call objects,$(filter-out %/main.c,$(call sources,analyzer)))
$(FORMATS) $(ANALYZER):
	@rm -f $@
	$(AR) rcs $@ $^

clean:
	rm -rf $(BUILD)

# ---- The capture library

LIBRARY = lib/libcollscope.so lib/collscope/core.so lib/collscope/isolated.so $(call if_found,libdw,lib/collscope/symbols)
lib: $(LIBRARY:%=$(BUILD)/%)

# The wrappers and entry points are generated for the MPI at hand.
$(BUILD)/gen/generate: $(call objects,libtrace/generate/main.c) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ -ldl -o $@

$(BUILD)/gen/core.c $(BUILD)/gen/preload.c: $(BUILD)/gen/%.c: $(BUILD)/gen/generate
	$< $* >$@

$(BUILD)/lib/collscope/core.so: $(BUILD)/gen/core.o $(call objects,$(wildcard libtrace/*.c)) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -lm -ldl -lpthread -o $@

$(BUILD)/lib/collscope/isolated.so: $(call objects,$(call sources,libtrace/isolated)) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(ISOLATED_LIBS) -o $@

# It uses nothing of MPI, so --as-needed leaves the library out.
$(BUILD)/lib/libcollscope.so: $(BUILD)/gen/preload.o $(call objects,$(call sources,libtrace/preload)) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -ldl -lpthread -o $@

$(BUILD)/lib/collscope/symbols: $(call objects,analyzer/symbols/main.c) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ $(SYMBOLS_LIBS) -o $@

# ---- The command

MAN_PAGE = share/man/man1/collscope.1
COMPLETION = share/bash-completion/completions/collscope
all: lib $(addprefix $(BUILD)/,bin/collscope $(MAN_PAGE) $(COMPLETION))

# Benchmark programs, and test tools, that use our code.
TOOLS = $(patsubst %.c,$(BUILD)/%,$(filter-out bench/loop.c bench/no_exchange.c bench/timers.c,$(wildcard bench/*.c tests/tools/*.c)))
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))

$(BUILD)/bin/collscope: $(call objects,analyzer/main.c)
$(BUILD)/gen/manual: $(call objects,analyzer/manual/main.c)
$(TOOLS) $(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o
$(UNIT_TESTS): private ANALYZER_LIBS += -lcmocka
$(BUILD)/bin/collscope $(BUILD)/gen/manual $(TOOLS) $(UNIT_TESTS): $(ANALYZER) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(ANALYZER) $(FORMATS) $(ANALYZER_LIBS) -o $@

# The web page is one file inside the command. Its modules are joined in this order into one scope.
PAGE = analyzer/web/page
PAGE_CODE = $(patsubst %,$(PAGE)/%.js,units data dom bars grid matrix summaries links ranks calls call timeline main)

$(BUILD)/gen/page.html: $(PAGE)/page.html $(PAGE)/page.css analyzer/base/viridis.def $(PAGE_CODE)
	@mkdir -p $(@D)
	{ cat $<; echo '<style>'; cat $(PAGE)/page.css; echo '</style><script type="module">'; \
	  echo 'const VIRIDIS = ['; cat analyzer/base/viridis.def; echo '];'; \
	  sed '/^import /{:more;/;$$/!{N;bmore};d}' $(PAGE_CODE); echo '</script>'; } >$@

$(call objects,analyzer/web/answer.c): $(BUILD)/gen/page.html
$(call objects,analyzer/web/answer.c): private COMPILE += -Wa,-I$(BUILD)/gen

# ---- The manual

$(BUILD)/$(MAN_PAGE): $(BUILD)/gen/manual
	@mkdir -p $(@D)
	$< man >$@

$(BUILD)/$(COMPLETION): analyzer/manual/completion.bash $(BUILD)/gen/manual
	@mkdir -p $(@D)
	{ cat $<; $(BUILD)/gen/manual completion; } >$@

.PHONY: references plot-picture web-picture demo
references: $(BUILD)/gen/manual
	$< commands >doc/commands.md
	$< settings >doc/settings.md

plot-picture: $(BUILD)/bin/collscope $(BUILD)/bench/generate
	rm -rf $(BUILD)/picture
	$(BUILD)/bench/generate $(BUILD)/picture few 64 1
	$(BUILD)/bin/collscope plot $(BUILD)/picture world:alltoallv:0 --colors log -o $(BUILD)/picture
	cp $(BUILD)/picture/world-alltoallv-0.png doc/plot.png

web-picture: all $(BUILD)/bench/generate
	node tests/web/picture.js $(BUILD) doc/web.png

# Open MPI needs leave to run as root, and to put four ranks on fewer cores.
demo: export OMPI_ALLOW_RUN_AS_ROOT = 1
demo: export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1
demo: export OMPI_MCA_rmaps_base_oversubscribe = 1
demo: export PRTE_MCA_rmaps_default_mapping_policy = :oversubscribe
demo: all $(BUILD)/doc/demo
	@rm -rf $(BUILD)/demo
	$(LAUNCHER) -n 4 $(BUILD)/bin/collscope run -o $(BUILD)/demo $(BUILD)/doc/demo
	$(BUILD)/bin/collscope analyze $(BUILD)/demo

# ---- Installing

# Not every shell expands the tilde in PREFIX=~/.local.
TREE = $(call quote,$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX)))
OWN_FOLDERS = lib/collscope share/collscope share/doc/collscope
# Each comes after its parent. Those that `install` has to make are listed in MADE, for `uninstall`.
COMMON_FOLDERS = / /bin /lib /share /share/doc /share/man /share/man/man1 \
	/share/bash-completion /share/bash-completion/completions
MADE = $(TREE)/share/collscope/made-folders

.PHONY: install uninstall dist
install: all
	@made=; for folder in $(COMMON_FOLDERS); do \
		[ -d $(TREE)$$folder ] || { install -d $(TREE)$$folder && made="$$made $$folder"; } || exit; \
	done; install -d $(TREE)/share/collscope && echo $$made >>$(MADE) && chmod 644 $(MADE)
	for file in bin/collscope $(LIBRARY); do install -D $(BUILD)/$$file $(TREE)/$$file || exit; done
	for file in $(MAN_PAGE) $(COMPLETION); do install -m 644 $(BUILD)/$$file $(TREE)/$$file || exit; done
	install -m 644 doc/packaging/modulefile $(TREE)/share/collscope
	for file in README.md CHANGELOG.md LICENSE $(filter doc/%,$(FILES)); do \
		install -D -m 644 $$file $(TREE)/share/doc/collscope/$$file || exit; \
	done
	@echo Installed in $(TREE), for $$($(BUILD)/bin/collscope --version | tail -n 1)

uninstall:
	@[ -d $(TREE)/share/collscope ] || echo There is no collscope in $(TREE): check PREFIX and DESTDIR. >&2
	made=$$(cat $(MADE) 2>/dev/null); \
	rm -f $(addprefix $(TREE)/,bin/collscope lib/libcollscope.so $(MAN_PAGE) $(COMPLETION)) && \
	rm -rf $(addprefix $(TREE)/,$(OWN_FOLDERS)) && \
	for folder in $$(printf '%s\n' $$made | LC_ALL=C sort -ru); do rmdir $(TREE)$$folder 2>/dev/null || :; done

DIST = collscope-$(VERSION)
dist:
	@mkdir -p $(BUILD)
	@tar -czf $(BUILD)/$(DIST).tar.gz --transform 's,^,$(DIST)/,S' --owner=0 --group=0 \
		--numeric-owner --mode=u+w,go=rX $(FILES)
	@echo $(BUILD)/$(DIST).tar.gz

# ---- Test programs

# tests/programs/*.c are plain MPI programs, and tests/testbed/*.c are preloaded into them.
TEST_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
TESTBED = $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/testbed/*.c))
BINDINGS = $(addprefix $(BUILD)/tests/programs/bindings_,mpif mpi f08)
HANDLES = $(addprefix $(BUILD)/tests/programs/handles_,mpif mpi f08)

.PHONY: test-programs c-programs capture-programs
c-programs: all $(TOOLS) $(UNIT_TESTS) $(TEST_PROGRAMS) $(TESTBED) $(BUILD)/doc/demo
test-programs: c-programs $(BINDINGS) $(HANDLES) \
	$(addprefix $(BUILD)/tests/,programs/bindings.so programs/solver testbed/other_tool_without_init.so)
capture-programs: all $(filter $(BUILD)/tests/programs/capture_%,$(TEST_PROGRAMS))

$(TEST_PROGRAMS) $(BUILD)/bench/loop $(BUILD)/doc/demo: $(BUILD)/%: %.c $(wildcard tests/programs/*.h) $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE) -g $(LINK_FLAGS) $< -o $@

# It must not have MPI until it opens a plugin.
$(BUILD)/tests/programs/plugin_host: private COMPILE += -Wl,--as-needed

$(BUILD)/%.so: %.c $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE) $(LINK_FLAGS) -Wl,--as-needed -fPIC -shared $< -o $@

$(BUILD)/tests/testbed/other_tool_without_init.so: tests/testbed/other_tool.c $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE) $(LINK_FLAGS) -DWITHOUT_INIT -fPIC -shared $< -o $@

# mpif.h declares no interfaces, so gfortran objects to buffers of different types. Open MPI 4 has
# persistent collectives only as an extension.
FORTRAN = $(MPIFC) -O0 -g -w -fallow-argument-mismatch $(LINK_FLAGS) \
	$$($(MPICC) -dM -E -include mpi.h -xc /dev/null | grep -qw 'OMPI_MAJOR_VERSION 4' && echo -DMPIX)

$(BINDINGS): $(BUILD)/tests/programs/bindings_%: tests/programs/bindings.F90 $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(FORTRAN) -DBINDING_$* $< -o $@

$(HANDLES): $(BUILD)/tests/programs/handles_%: tests/programs/handles.F90 $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(FORTRAN) -DBINDING_$* $< -o $@

$(BUILD)/tests/programs/bindings.so: tests/programs/bindings.F90 $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(FORTRAN) -DBINDING_mpi -DPLUGIN -fPIC -shared $< -o $@

$(BUILD)/tests/programs/solver: tests/programs/solver.cpp $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(MPICXX) -O0 -g -Wall $(WERROR) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX $(LINK_FLAGS) $< -o $@

# ---- Tests

PYTEST = $(PYTHON) -m pytest -q -rs -p no:cacheprovider

.PHONY: check check-quick check-install check-sanitized check-osu check-mpich-suite
check:
	$(MAKE) MPICC=mpicc.openmpi test-programs
	$(MAKE) MPICC=mpicc.mpich BUILD=$(BUILD)/mpich test-programs
	BUILD=$(BUILD) $(PYTEST) tests

# These need only the packages that .ci/setup lists for this goal. A few skip without Open MPI.
QUICK_TESTS = tests/unit $(patsubst %,tests/project/test_%.py,layers project) \
	$(patsubst %,tests/analysis/test_%.py,analyses chrome findings fixtures foreign_forms import \
		import_faults import_samples outputs unknown) \
	$(addprefix tests/capture/test_capture.py::test_,datatypes every_constructor point_to_point) \
	tests/capture/test_killed.py::test_a_hang_is_diagnosed_while_it_lasts_and_after_the_kill
check-quick: c-programs
	BUILD=$(BUILD) ONLY_MPIEXEC=$(call quote,$(LAUNCHER)) $(PYTEST) $(QUICK_TESTS)

check-install:
	EVERY_BUILD=1 OTHER_MPICC=$(call quote,$(OTHER_MPICC)) $(PYTEST) -v tests/project/test_install.py

# MPI libraries leak, and the preloaded library comes before the sanitizer's.
SANITIZE = -O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all
check-sanitized:
	$(MAKE) CFLAGS='$(SANITIZE)' MPICC=mpicc.openmpi BUILD=$(BUILD)/asan capture-programs
	$(MAKE) CFLAGS='$(SANITIZE)' MPICC=mpicc.mpich BUILD=$(BUILD)/asan/mpich capture-programs
	ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 BUILD=$(BUILD)/asan $(PYTEST) tests/capture/test_capture*.py

check-osu: all
	$(if $(OSU),,$(error Name your build of the OSU micro-benchmarks: make check-osu OSU=DIR))
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/capture/osu.py "$(OSU)" $(if $(MPIEXEC),--launcher "$(MPIEXEC)")

# OPTIONS go to the runner, whose --help lists them.
check-mpich-suite:
	$(if $(SUITE),,$(error Name the folder test/mpi of MPICH's source: make check-mpich-suite SUITE=DIR))
	$(MAKE) MPICC=mpicc.openmpi all
	$(MAKE) MPICC=mpicc.mpich BUILD=$(BUILD)/mpich all
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/capture/mpich_suite.py "$(SUITE)" $(OPTIONS)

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
	$(MAKE) CC=clang CFLAGS='$(FUZZ_FLAGS)' BUILD=$(BUILD)/fuzz fuzzers
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/fuzz/run.py --seconds $(SECONDS) $(ONLY)

# ---- Linters

C_FILES := $(filter %.c %.h %.cpp,$(FILES))
TIDY = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
TIDY_FLAGS = $(LANGUAGE) $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_FLAGS)))

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

.PHONY: lint lint-layers lint-web
lint: lint-layers $(TIDY) lint-web
	clang-format --dry-run -Werror $(C_FILES)
	flake8 $(filter %.py,$(FILES))
	mypy --strict --ignore-missing-imports --cache-dir=$(BUILD)/mypy bench .ci/layers.py $(wildcard doc/*.py)
	shellcheck .ci/run .ci/setup $(filter %.sh %.bash %.sbatch,$(FILES))

lint-layers:
	$(PYTHON) .ci/layers.py

lint-web:
	tests/web/node_modules/.bin/tsc -p tests/web
	tests/web/node_modules/.bin/eslint -c tests/web/eslint.config.js $(PAGE) tests/web
	tests/web/node_modules/.bin/prettier --config tests/web/package.json --check \
		$(PAGE)/*.js $(PAGE)/*.css tests/web/*.js

# ---- Benchmarks

SCRATCH ?= $(BUILD)/bench/scratch

.PHONY: bench
bench: test-programs $(BUILD)/bench/loop $(BUILD)/bench/loop_f $(BUILD)/bench/no_exchange.so $(BUILD)/bench/timers.so
	$(PYTHON) bench/main.py --build $(BUILD) --scratch $(SCRATCH) $(ONLY)

$(BUILD)/bench/loop_f: bench/loop.f90 $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(MPIFC) -O2 $(LINK_FLAGS) $< -o $@

endif
