// Preloaded into a program, it makes all below a directory called odd-disk act as $ODD_DISK says:
//
//   close    a file of 4321 bytes is refused for a quota when it is closed
//   sync     the same, when it is synced
//   close-io the same, when it is closed, for an I/O error
//   folders  a directory cannot be synced, for an I/O error
//   edited   while a file of 4321 bytes is synced, someone adds to the file $ODD_DISK_EDITED
//   no-sync  the file system has no fsync
//   windows  it refuses the names that Windows does

#define _GNU_SOURCE  // NOLINT(clang-diagnostic-reserved-macro-identifier)

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

static bool acts(const char* habit, int descriptor) {
  const char* const chosen = getenv("ODD_DISK");
  if (chosen == NULL || strcmp(chosen, habit) != 0) return false;
  char link[64];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/odd-disk") != NULL;
}

static bool is_over_quota(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 && status.st_size == 4321 &&
         (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static bool is_directory(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool windows_refuses(const char* name) {
  const size_t length = strlen(name);
  return strpbrk(name, "\"*:<>?|\t\n\r") != NULL || strncmp(name, "aux.", 4) == 0 ||
         (length > 1 && strchr(". ", name[length - 1]) != NULL);
}

static int fail(int cause) {
  errno = cause;
  return -1;
}

int close(int descriptor) {
  const bool fails = acts("close", descriptor) && is_over_quota(descriptor);
  const bool breaks = acts("close-io", descriptor) && is_over_quota(descriptor);
  const int result = (int)syscall(SYS_close, descriptor);
  if (breaks) return fail(EIO);
  return fails ? fail(EDQUOT) : result;
}

static void edit(const char* path) {
  FILE* const file = path != NULL ? fopen(path, "ae") : NULL;
  if (file == NULL) return;
  fputs(" edited", file);
  fclose(file);
}

int fsync(int descriptor) {
  if (acts("edited", descriptor) && is_over_quota(descriptor)) edit(getenv("ODD_DISK_EDITED"));
  if (acts("sync", descriptor) && is_over_quota(descriptor)) return fail(EDQUOT);
  if (acts("folders", descriptor) && is_directory(descriptor)) return fail(EIO);
  if (acts("no-sync", descriptor)) return fail(EINVAL);
  return (int)syscall(SYS_fsync, descriptor);
}

int fdatasync(int descriptor) { return fsync(descriptor); }

int openat(int directory, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (acts("windows", directory) && windows_refuses(name)) return fail(EINVAL);
  return (int)syscall(SYS_openat, directory, name, flags, mode);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
