/* The tuner's measurements. What is read can be printed and read again. */
#include "tests/fuzz/support.h"

#include "formats/rules/measurements.h"

FUZZ_TARGET
{
    const struct cs_path path = cs_path("%s/samples.csv", fuzz_folder());
    struct cs_measurements measurements = {0}, again = {0};
    struct cs_error err;
    REQUIRE(cs_write_file(path.text, data, size, &err) == 0);
    if (cs_measurements_read(&measurements, path.text, &err) == 0 && measurements.count) {
        FILE *file = fopen(path.text, "we");
        REQUIRE(file);
        cs_measurements_print_header(file);
        CS_EACH (measurement, measurements)
            cs_measurement_print(measurement, file);
        fclose(file);
        if (cs_measurements_read(&again, path.text, &err) < 0)
            fuzz_fail(err.text, __FILE__, __LINE__);
        REQUIRE(again.count == measurements.count);
    }
    free(measurements.at);
    free(again.at);
    return 0;
}
