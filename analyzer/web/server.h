/* The read-only web server. It listens on loopback, and answers only below /TOKEN/. */
#ifndef CS_WEB_SERVER_H
#define CS_WEB_SERVER_H

#include "analyzer/cli/request.h"

enum { CS_TOKEN_LENGTH = 32 };

struct cs_server {
    const struct cs_command *const *commands; /* ends with NULL */
    struct cs_index *index; /* the caller's; the server's thread uses it until it is stopped */
    uint16_t port;          /* 0 asks for any free one */
    char token[CS_TOKEN_LENGTH + 1];
    struct MHD_Daemon *daemon;
};

/* Loads libmicrohttpd, or fails naming the package. Call it before cs_server_start(). */
int cs_server_available(struct cs_error *err);

/* Sets the port and the token, and starts serving from a new thread. Unless it fails, the caller
 * ends that thread with cs_server_stop(). */
int cs_server_start(struct cs_server *server, struct cs_error *err);

/* Stops the server, after the answer that it is working on. */
void cs_server_stop(struct cs_server *server);

#endif
