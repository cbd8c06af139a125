/* `collscope serve`: serves the web page until it is interrupted. */
#include "analyzer/commands/list.h"
#include "analyzer/web/server.h"

#include <pthread.h>
#include <pwd.h>
#include <unistd.h>

static const struct cs_option options[] = {
    {"port", 'p', "N", "listen on this port of 127.0.0.1 (default: any free one)"},
    {0},
};

static void announce(const struct cs_server *server)
{
    const struct cs_host_name host = cs_host_name();
    const struct passwd *user = getpwuid(getuid());
    printf("http://127.0.0.1:%u/%s/\n\n"
           "To open this address on another computer, first run there:\n"
           "  ssh -N -L %u:127.0.0.1:%u %s%s%s\n\n"
           "Whoever has the address can read the trace. Ctrl-C stops the server.\n",
           server->port, server->token, server->port, server->port, user ? user->pw_name : "",
           user ? "@" : "", host.text);
    fflush(stdout);
}

/* The server's thread inherits the blocked signals, so only sigwait() gets them. They are unblocked
 * before the server stops, so that a second signal ends the process during a long last answer. */
static int serve(struct cs_server *server, struct cs_error *err)
{
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, &before);
    const int status = cs_server_start(server, err);
    if (status == 0) {
        int received;
        announce(server);
        sigwait(&endings, &received);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status == 0)
        cs_server_stop(server);
    return status;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    uint64_t port = 0;
    if (cs_args_number(job->args, "port", 0, UINT16_MAX, &port, err) < 0 ||
        cs_server_available(err) < 0)
        return -1;
    struct cs_server server = {.commands = cs_commands,
                               .index =
                                   cs_index_open(&job->team, job->args->words.at[0], CS_REUSE, err),
                               .port = (uint16_t)port};
    const int status = !server.index ? -1 : job->team.rank ? 0 : serve(&server, err);
    cs_index_close(server.index);
    return status;
}

const struct cs_command cs_command_serve = {
    .name = "serve",
    .usage = "TRACE",
    .summary = "explore a trace in a web browser",
    .details = "It listens on loopback only, and prints an address that holds a random token.",
    .least_words = 1,
    .most_words = 1,
    .options = {options},
    .run = run,
};
