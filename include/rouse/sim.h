/** @file
 * The simulated network: the back end "sim".
 *
 * A run whose rouse_options.backend is "sim" has no OS beneath it. Listening, connecting, UDP,
 * lookups and TLS work unchanged, on the virtual clock, and rouse_options.shuffle_seed fixes the
 * run. It has one thread. Calls that need the OS, such as those for pipes, processes, adopted
 * sockets and blocking calls, give ROUSE_ENOTSUP. Nothing outside can wake the run, so tasks that
 * all wait end it with ROUSE_EDEADLOCK even if they have a token or wait for a signal. Once its run
 * has ended, all that can be done with a simulated socket is to close it.
 *
 * Each task is on a host, at first on the one named "main". A host has a loopback of its own and
 * one address, to which its name resolves. A host is made when a spawn or a link first names it.
 * Its name is a host name in any letter case, or an IP address without brackets. A run may have
 * 1,024. Outside a simulated run the calls give ROUSE_ENOTSUP.
 */
#ifndef ROUSE_SIM_H
#define ROUSE_SIM_H

#include "scope.h"

ROUSE_BEGIN_DECLS

/** rouse_spawn for a child that runs on `host`, as do all the tasks inside it. The child has the
 * host's name. A host that has crashed is up again from then on, with none of its old sockets. */
ROUSE_API ROUSE_MUST_USE int rouse_sim_spawn(rouse_scope *scope, const char *host, rouse_task_fn fn,
                                             void *arg);

/** Sets the link between two hosts, in both directions. At first every link is instant and perfect.
 *
 * What is sent arrives after `latency`, which is at most a day. `loss`, from 0 to 1, is the chance
 * that a packet is lost: a datagram is then gone, and TCP delivers 200 ms later, and twice as late
 * after each further loss. A `loss` of 1 cuts the link, and a later call with less heals it. What
 * TCP has sent meanwhile arrives then, unless the options of the connection have made it give up.
 */
ROUSE_API ROUSE_MUST_USE int rouse_sim_link(const char *host, const char *other_host,
                                            rouse_duration latency, double loss);

/** Crashes a host other than "main". Its tasks are cancelled, and count as ended in good order
 * whatever they return. Its connections vanish without a word, and nothing that its tasks still do
 * reaches the network. Once the host is up again, it answers a write to an old connection with a
 * reset. A host that no spawn or link has named gives ROUSE_EINVAL. */
ROUSE_API ROUSE_MUST_USE int rouse_sim_crash(const char *host);

ROUSE_END_DECLS

#endif
