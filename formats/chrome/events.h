/* Writes the Trace Event JSON of Perfetto and chrome://tracing, one event on each line.
 * Times are given in ns. A `json` parameter is a JSON value, such as a string in its quotes. */
#ifndef CS_CHROME_H
#define CS_CHROME_H

#include "formats/chrome/stream.h"

struct cs_chrome {
    struct cs_text_stream stream; /* settle it between events */
    uint64_t process, thread;     /* of the events that follow */

    /* private */
    bool has_event, has_argument;
};

/* Collective. Unless the file stays without events, rank 0 must add one before it first settles. */
int cs_chrome_open(struct cs_chrome *chrome, const struct cs_team *team, const char *path,
                   struct cs_error *err);

/* Collective; see cs_text_stream_close(). */
int cs_chrome_close(struct cs_chrome *chrome, int status, struct cs_error *err);

/* Processes are shown in the order of their numbers. */
void cs_chrome_name_process(struct cs_chrome *chrome, const char *json);
void cs_chrome_name_thread(struct cs_chrome *chrome, const char *json);

/* A slice is begun, given its arguments, and ended. Keys and categories need no escaping. */
void cs_chrome_begin(struct cs_chrome *chrome, const char *json, const char *category,
                     uint64_t start, uint64_t end);
void cs_chrome_json(struct cs_chrome *chrome, const char *key, const char *json);
void cs_chrome_number(struct cs_chrome *chrome, const char *key, uint64_t number);
void cs_chrome_microseconds(struct cs_chrome *chrome, const char *key, uint64_t ns);

/* The string `json` with ":NUMBER" added to its text. */
void cs_chrome_numbered(struct cs_chrome *chrome, const char *key, const char *json,
                        uint64_t number);
void cs_chrome_end(struct cs_chrome *chrome);

/* A moment that is no slice. */
void cs_chrome_instant(struct cs_chrome *chrome, const char *json, uint64_t time);

/* One end of an arrow, at the slice around `time`. */
void cs_chrome_flow(struct cs_chrome *chrome, bool head, uint64_t id, uint64_t time);

#endif
