/* Two modelled hosts, 1000 s apart and drifting by 100 ppm, with seeded errors of measurement. */
#include "formats/base/clock.h"
#include "formats/journal/clocks.h"
#include "tests/unit/seeded.h"

#include <math.h>

enum { ROUNDS = 200, LATE_NS = 20000000, ROUNDING_NS = 10 };

#define DATE UINT64_C(1800000000000000000)

/* From -1 to 1. */
static double noise(void)
{
    return (double)(random_bits() >> 11) / (double)(1ULL << 52) - 1;
}

struct host {
    double boot_ns, drift, ghz;
};

static const struct host reference = {5e12, 0, 2.5};

/* What the host's clocks show when `ns` have truly passed. */
static struct cs_clock_reading sample_at(const struct host *host, double ns)
{
    const double own = host->boot_ns + ns * (1 + host->drift);
    return (struct cs_clock_reading){(uint64_t)(own * host->ghz), (uint64_t)own,
                                     DATE + (uint64_t)ns};
}

static struct cs_clock measured(const struct host *host, double length, uint32_t syncs,
                                double error)
{
    struct cs_clock clock = {.readings = {sample_at(host, 0), sample_at(host, length)},
                             .sync_count = syncs};
    for (uint32_t i = 0; i < syncs; i++)
        clock.syncs[i] = (struct cs_sync){
            clock.readings[i].ticks, sample_at(&reference, i * length + error * noise()).monotonic,
            (uint64_t)error};
    return clock;
}

/* Returns the stated uncertainty, which must cover the error of a rank that comes 20 ms late. */
static int64_t judge(double length, uint32_t syncs, double error)
{
    const struct host other = {reference.boot_ns + copysign(1e12, noise()),
                               copysign(100e-6, noise()), 3.1};
    struct cs_clock clocks[] = {measured(&reference, length, syncs, 0),
                                measured(&other, length, syncs, error)};
    const uint64_t date = cs_clocks_solve(clocks, 2);
    const double moment = (length - LATE_NS) * fabs(noise());
    const uint64_t early = cs_clock_apply(&clocks[0].line, sample_at(&reference, moment).ticks);
    const uint64_t late =
        cs_clock_apply(&clocks[1].line, sample_at(&other, moment + LATE_NS).ticks);
    assert_in_range(llabs((int64_t)(late - early) - LATE_NS), 0, clocks[1].error_ns + ROUNDING_NS);
    assert_in_range(llabs((int64_t)(date + early - DATE) - (int64_t)moment), 0, ROUNDING_NS);
    assert_true(clocks[0].offset_ns == 0 && clocks[0].error_ns == 0);
    if (syncs == 2 && length > 1e11)
        assert_true(fabs((double)clocks[1].drift_ppb + 1e9 * other.drift) < 1000);
    return clocks[1].error_ns;
}

/* Left alone, an hour's drift would be 360 ms. */
static void drift_is_corrected(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS; round++)
        assert_int_equal(judge(3600.0 * CS_SECOND, 2, 50000), 50000);
}

static void a_drift_within_the_noise_is_in_the_uncertainty(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS; round++)
        assert_in_range(judge(0.5 * CS_SECOND, 2, 50000), 50000, 150000);
}

static void a_killed_run_admits_the_drift_that_it_could_not_measure(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS; round++)
        assert_in_range(judge(100.0 * CS_SECOND, 1, 50000), 10000000, 21000000);
}

static void a_clock_without_readings_spoils_no_other(CS_UNUSED void **state)
{
    for (uint32_t i = 0; i < 4; i++) {
        struct cs_clock clocks[2] = {0}, *clock = &clocks[i % 2];
        *clock = measured(&reference, CS_SECOND, i / 2, 0);
        const uint64_t date = cs_clocks_solve(clocks, 2);
        assert_int_equal(clock->offset_ns, 0);
        assert_int_equal(date, DATE - (uint64_t)reference.boot_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drift_is_corrected),
        cmocka_unit_test(a_drift_within_the_noise_is_in_the_uncertainty),
        cmocka_unit_test(a_killed_run_admits_the_drift_that_it_could_not_measure),
        cmocka_unit_test(a_clock_without_readings_spoils_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
