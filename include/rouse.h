/** @file
 * All of rouse. Each header under rouse/ documents one concept; start with scope.h and stream.h.
 */
#ifndef ROUSE_H
#define ROUSE_H

#include "rouse/await.h"
#include "rouse/budget.h"
#include "rouse/buffered.h"
#include "rouse/channel.h"
#include "rouse/cleanup.h"
#include "rouse/clock.h"
#include "rouse/components.h"
#include "rouse/copy.h"
#include "rouse/driver.h"
#include "rouse/dump.h"
#include "rouse/event.h"
#include "rouse/fetch.h"
#include "rouse/guest.h"
#include "rouse/hedge.h"
#include "rouse/mutex.h"
#include "rouse/pair.h"
#include "rouse/placement.h"
#include "rouse/policy.h"
#include "rouse/report.h"
#include "rouse/retry.h"
#include "rouse/run.h"
#include "rouse/scope.h"
#include "rouse/select.h"
#include "rouse/semaphore.h"
#include "rouse/serve.h"
#include "rouse/status.h"
#include "rouse/stop.h"
#include "rouse/stream.h"
#include "rouse/supervisor.h"
#include "rouse/task.h"
#include "rouse/tcp.h"
#include "rouse/threads.h"
#include "rouse/tls.h"
#include "rouse/token.h"
#include "rouse/version.h"

#endif
