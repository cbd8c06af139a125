/* The tuner's measurements. What is read can be printed and read again. */
#include "tests/fuzz/support.h"

#include "formats/tuning/samples.h"

FUZZ_TARGET
{
    const struct cs_path path = cs_path("%s/samples.csv", fuzz_folder());
    struct cs_samples samples = {0}, again = {0};
    struct cs_error err;
    REQUIRE(cs_write_file(path.text, data, size, &err) == 0);
    if (cs_samples_read(&samples, path.text, &err) == 0 && samples.count) {
        FILE *file = fopen(path.text, "we");
        REQUIRE(file);
        cs_samples_print_header(file);
        CS_EACH (sample, samples)
            cs_sample_print(sample, file);
        fclose(file);
        if (cs_samples_read(&again, path.text, &err) < 0)
            fuzz_fail(err.text, __FILE__, __LINE__);
        REQUIRE(again.count == samples.count);
    }
    free(samples.at);
    free(again.at);
    return 0;
}
