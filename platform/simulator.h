/* The back end "sim": a network of hosts in memory, on the scheduler's virtual clock. Nothing in it
 * touches the OS, so a seed fixes all that it does. */
#ifndef ROUSE_PLATFORM_SIMULATOR_H
#define ROUSE_PLATFORM_SIMULATOR_H

#include "platform/backend.h"

typedef struct sim_host sim_host;

extern const io_backend_type rouse_io_sim;

typedef uint64_t (*sim_random)(uint64_t *state);

/* Call both before anything else. `now_ns` is the virtual clock, which the network only reads. */
void rouse_simnet_start(io_backend *backend, const int64_t *now_ns, bool has_windows_rules);
void rouse_simnet_seed(io_backend *backend, sim_random draw, uint64_t seed);

/* When something next arrives or times out, or ROUSE_NEVER_NS. The back end's wait never blocks: it
   lets all happen that is due. */
int64_t rouse_simnet_next_event_ns(const io_backend *backend);

/* Hosts and the links between them. */

/* Finds the host with this name, which is in lower case, or makes it. If `address` is NULL, a new
   host is given one. ROUSE_ETOOBIG past the limit on hosts, and ROUSE_EINVAL for an address that
   every host has. */
int rouse_simnet_host(io_backend *backend, const char *name, const os_address *address,
                      sim_host **host);

/* Whether rouse_simnet_host would find the host, and not make it. */
bool rouse_simnet_has_host(const io_backend *backend, const char *name, const os_address *address);

/* False if no host has this name. */
bool rouse_simnet_resolve(const io_backend *backend, const char *name, os_address *address);

/* `loss` is a probability. At 1 the link is cut. */
int rouse_simnet_set_link(io_backend *backend, sim_host *one, sim_host *other, int64_t latency_ns,
                          double loss);

/* The host's sockets vanish, and nothing reaches it until it boots again. */
void rouse_simnet_crash(io_backend *backend, sim_host *host);
void rouse_simnet_boot(io_backend *backend, sim_host *host);

/* Sockets. A `host` of NULL is that of the run's first task. A socket that `is_dead` belongs to a
   task whose host has crashed: it is never heard from, and its operations never finish. */
int rouse_simnet_open(io_backend *backend, sim_host *host, bool is_dead, os_socket *socket,
                      os_socket_kind kind, os_family family);

/* The calls of socket.h and backend.h pass a socket that is `simulated` on to these. */
int rouse_simnet_bind(sim_socket *socket, const os_address *wanted);
int rouse_simnet_listen(sim_socket *socket, int backlog);
int rouse_simnet_address(const sim_socket *socket, bool of_peer, os_address *address);
int rouse_simnet_set_peer(sim_socket *socket, const os_address *address);
int rouse_simnet_keep_alive(sim_socket *socket, const os_keep_alive *keep_alive);
int rouse_simnet_shutdown(sim_socket *socket);
int rouse_simnet_find_loss(sim_socket *socket);
size_t rouse_simnet_unacknowledged(const sim_socket *socket);
bool rouse_simnet_attempt(io_operation *operation);
void rouse_simnet_close(sim_socket *socket, bool reset);

/* Disturbances, for rouse_explore. */

typedef enum { SIM_WRITE, SIM_CONNECT, SIM_LOOKUP } sim_step;

typedef enum {
    FATE_UNDISTURBED,
    FATE_DELAY,  /* the rest of a write arrives a moment later */
    FATE_END,    /* the stream ends, and the writer is not told */
    FATE_REFUSE, /* a write's connection is reset, a connect is refused, or a lookup fails */
    FATE_SILENCE /* nothing more is ever heard */
} sim_fate;

/* Is asked about each step as it begins. For a write of `size` bytes, it sets `*whole` to the
   number that arrive before the fate strikes. */
typedef sim_fate (*sim_disturber)(void *arg, sim_step step, size_t size, size_t *whole);

void rouse_simnet_set_disturber(io_backend *backend, sim_disturber disturber, void *arg);
sim_fate rouse_simnet_ask_fate(io_backend *backend, sim_step step, size_t size, size_t *whole);

#endif
