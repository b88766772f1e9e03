/* What hc.h needs from the platform. Programs also count on it to declare read, write and close. */
#ifndef HONEYCOMB_HCHOST_H
#define HONEYCOMB_HCHOST_H

#include <inttypes.h>
#include <netinet/in.h>
#include <sched.h> /* Defines struct timespec even in strict C89, where <time.h> does not. */
#include <sys/time.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifndef HONEYCOMB_EXTERN
#define HONEYCOMB_EXTERN
#endif

#define LL_MODIFIER "ll"
#define LL_FORMAT "%lld"
#define LLX_FORMAT "%llx"

#endif
