# collscope. Everything generated goes under $(BUILD).
#
#   make            the command and the capture library
#   make lib        the capture library alone
#   make setup      install missing Debian or Ubuntu packages
#   make demo       profile a bundled program
#   make check      run the tests
#   make lint       run the formatters' and linters' checks
#   make bench      measure speed against other tools

MPICC ?= mpicc
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2

COMPILE = $(MPICC) -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/gen $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS)
LINK = $(MPICC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

sources = $(sort $(wildcard $(1)/*.c $(1)/*/*.c))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

FORMATS = $(BUILD)/obj/formats.a
FORMATS_LIBS = $(shell pkg-config --libs otf2 zlib) -lm
ANALYZER = $(BUILD)/obj/analyzer.a
ANALYZER_LIBS = $(FORMATS_LIBS)

.PHONY: all
all: $(BUILD)/bin/collscope

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden -MMD -MP -c $< -o $@

$(FORMATS): $(call objects,$(call sources,formats))
$(ANALYZER): $(call objects,$(filter-out analyzer/main.c,$(call sources,analyzer)))
$(FORMATS) $(ANALYZER):
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/collscope: $(call objects,analyzer/main.c) $(ANALYZER) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

# Test programs: tests/unit/*.c use cmocka and our code; tests/programs/*.c are plain MPI programs.
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(ANALYZER) $(FORMATS)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -lcmocka -o $@

$(TEST_PROGRAMS): $(BUILD)/%: %.c $(wildcard tests/programs/*.h)
	@mkdir -p $(@D)
	$(COMPILE) -g $(LDFLAGS) $< -o $@

.PHONY: test-programs clean
test-programs: all $(UNIT_TESTS) $(TEST_PROGRAMS)

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)

$(BUILD)/tests/%.so: tests/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -Wl,--as-needed -fPIC -shared $< -o $@
test-programs: $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/testbed/*.c))
