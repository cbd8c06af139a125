#include "analyzer/web/server.h"

#ifdef CS_HAVE_MICROHTTPD

#include "analyzer/base/optional.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/web/answer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <pthread.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

#if MHD_VERSION < 0x00097002
typedef int mhd_result;
#else
typedef enum MHD_Result mhd_result;
#endif

/* clang-format off */
#define FUNCTIONS(X) \
    X(add_response_header) X(create_response_from_buffer) X(destroy_response) \
    X(get_connection_values) X(lookup_connection_value) X(queue_response) X(start_daemon) \
    X(stop_daemon)
/* clang-format on */

/* libmicrohttpd is loaded on demand: if linked, it and its TLS library would take half of every
 * command's start-up time. Only load_library() writes these, once per process. */
#define AS_MEMBER(name) __typeof__(MHD_##name) *(name);
static struct {
    FUNCTIONS(AS_MEMBER)
} mhd;
static int load_status;
static struct cs_error load_error;

enum { IDLE_SECONDS = 60 };

struct parameters {
    struct cs_given *at;
    size_t count, room;
};

static mhd_result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                        const char *text)
{
    const char *const headers[][2] = {
        {"Content-Type", type},      {"Cache-Control", "no-store"},
        {"X-Frame-Options", "DENY"}, {"X-Content-Type-Options", "nosniff"},
        {"Allow", "GET, HEAD"},      {"Referrer-Policy", "no-referrer"},
    };
    struct MHD_Response *response = cs_xalloc(
        mhd.create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
    for (size_t i = 0; i < CS_COUNT(headers); i++)
        mhd.add_response_header(response, headers[i][0], headers[i][1]);
    const mhd_result queued = mhd.queue_response(connection, status, response);
    mhd.destroy_response(response);
    return queued;
}

static mhd_result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return reply(connection, status, "text/plain; charset=utf-8", why);
}

/* Any other name in the Host header could belong to a web site that has pointed its name at the
 * loopback address (DNS rebinding). Any port is accepted, since a tunnel may use another. */
static bool is_loopback(const char *host)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; host && i < CS_COUNT(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = host + strlen(names[i]);
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* Returns what follows "/TOKEN/", or NULL. The comparison takes constant time, so that it does not
 * reveal how much of a guess was right. */
static const char *behind_token(const struct cs_server *server, const char *url)
{
    if (strlen(url) < CS_TOKEN_LENGTH + 2 || url[0] != '/' || url[CS_TOKEN_LENGTH + 1] != '/')
        return NULL;
    unsigned difference = 0;
    for (size_t i = 0; i < CS_TOKEN_LENGTH; i++)
        difference |= (unsigned)(url[i + 1] ^ server->token[i]);
    return difference ? NULL : url + CS_TOKEN_LENGTH + 2;
}

static mhd_result add_parameter(void *data, CS_UNUSED enum MHD_ValueKind kind, const char *name,
                                const char *value)
{
    struct parameters *parameters = data;
    CS_ADD(*parameters, (struct cs_given){name, value ? value : ""});
    return MHD_YES;
}

static mhd_result answer(struct cs_server *server, struct MHD_Connection *connection,
                         const char *name)
{
    struct parameters parameters = {0};
    mhd.get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &parameters);
    const struct cs_question question = {name, parameters.at, parameters.count};
    struct cs_buf json = {0};
    struct cs_error err;
    const mhd_result queued =
        cs_web_answer(server->commands, &server->index, question, &json, &err) < 0
            ? refuse(connection, MHD_HTTP_BAD_REQUEST, err.text)
            : reply(connection, MHD_HTTP_OK, "application/json", cs_buf_text(&json));
    cs_buf_free(&json);
    free(parameters.at);
    return queued;
}

static mhd_result handle(void *server, struct MHD_Connection *connection, const char *url,
                         const char *method, CS_UNUSED const char *version,
                         CS_UNUSED const char *upload, size_t *upload_size, void **seen)
{
    const char *path = behind_token(server, url);
    if (!is_loopback(mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "Open this page as localhost or 127.0.0.1.");
    if (!path)
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Open the whole address that 'collscope serve' printed.");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "This server is read-only.");
    /* A reply before the request has been read to its end would close the connection. */
    if (!*seen || *upload_size) {
        *seen = server;
        *upload_size = 0;
        return MHD_YES;
    }
    if (!*path)
        return reply(connection, MHD_HTTP_OK, "text/html; charset=utf-8", cs_web_page);
    if (strncmp(path, "api/", 4) == 0)
        return answer(server, connection, path + 4);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.");
}

static int make_token(char token[CS_TOKEN_LENGTH + 1], struct cs_error *err)
{
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return cs_fail_errno(err, "cannot make a random token");
    snprintf(token, CS_TOKEN_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return 0;
}

/* Returns the socket, or -1. It is opened here because libmicrohttpd would not say why that failed.
 */
static int listen_on_loopback(uint16_t *port, struct cs_error *err)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    cs_error_set(err, false, "cannot listen on port %u: %s", *port, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static void load_library(void)
{
#define AS_NAME(name) "MHD_" #name,
    static const char *const names[] = {FUNCTIONS(AS_NAME) NULL};
    load_status = cs_optional_load(
        "libmicrohttpd.so.12", names, &mhd,
        "the web server needs the package libmicrohttpd12 (or libmicrohttpd)", &load_error);
}

int cs_server_available(struct cs_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (load_status < 0)
        *err = load_error;
    return load_status;
}

int cs_server_start(struct cs_server *server, struct cs_error *err)
{
    const int fd = make_token(server->token, err) < 0 ? -1 : listen_on_loopback(&server->port, err);
    if (fd < 0)
        return -1;
    server->daemon = mhd.start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, handle, server,
                                      MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_TIMEOUT,
                                      (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return server->daemon ? 0 : cs_fail_errno(err, "cannot start the web server");
}

void cs_server_stop(struct cs_server *server)
{
    mhd.stop_daemon(server->daemon);
}

#else

int cs_server_available(struct cs_error *err)
{
    return cs_fail(err, "this build has no web server: install libmicrohttpd-dev and build again, "
                        "or use 'collscope report'");
}

int cs_server_start(CS_UNUSED struct cs_server *server, struct cs_error *err)
{
    return cs_server_available(err);
}

void cs_server_stop(CS_UNUSED struct cs_server *server)
{
}

#endif
