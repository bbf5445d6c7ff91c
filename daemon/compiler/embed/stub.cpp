// This file is no part of the worker's own code. It is compiled to bitcode, and each module that embeds an
// artifact gets a private copy: see proto/embedding.h.
//
// It may run before any constructor, and in a program that has no C library, or that has its own `write`. So
// it needs few symbols, and those are weak.

#include "proto/embedding.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <atomic>

namespace perch::stub {

[[gnu::weak]] extern char** environment asm("__environ");
[[gnu::weak]] int* errno_location() noexcept asm("__errno_location");
[[gnu::weak]] long library_call(long number, ...) noexcept asm("syscall");
[[gnu::weak]] unsigned long auxiliary_value(unsigned long type) noexcept asm("__getauxval");
[[gnu::weak]] void* open_library(const char* name, int flags) noexcept asm("dlopen");
[[gnu::weak]] void* find_symbol(void* library, const char* name) noexcept asm("dlsym");

extern const embedding::Module module asm("perch.stub.module");
extern const embedding::Image image asm("perch.stub.image");

namespace {

enum class SmallCalls : char { undecided, ignored, offered };

constinit std::atomic<SmallCalls> small_calls = SmallCalls::undecided;
constinit std::atomic<bool> claimed = false;
constinit std::atomic<const embedding::Loaded*> loaded = nullptr;

/// A negative result is an error. errno stays as it is. Inline assembly would do without the C library, but
/// flang cannot assemble it.
long system_call(long number, auto... arguments) {
  if (!library_call || !errno_location)
    return -1;
  const int error = *errno_location();
  const long result = library_call(number, (long)arguments...);
  *errno_location() = error;
  return result;
}

bool starts_with(const char* text, const char* prefix) {
  for (; *prefix; ++text, ++prefix)
    if (*text != *prefix)
      return false;
  return true;
}

char* append(char* end, const char* text) {
  while ((*end = *text++))
    ++end;
  return end;
}

/// One that has been initialised, that is.
bool has_c_library() {
  return &environment && environment && errno_location;
}

/// Only these two give the runtime anything to do with a small call.
[[gnu::noinline, gnu::cold]] SmallCalls decide_small_calls() {
  SmallCalls decision = SmallCalls::ignored;
  if (!has_c_library())
    return decision;
  for (char** entry = environment; *entry; ++entry)
    if (starts_with(*entry, "PERCH_FORCE=") || starts_with(*entry, "PERCH_REPORT="))
      decision = SmallCalls::offered;
  small_calls.store(decision, std::memory_order_relaxed);
  return decision;
}

/// The loader answers a name that it has seen with the library that it loaded then, and descriptor numbers
/// come round again. So, as for an artifact, the name spells out the inode's number in steps that go nowhere.
void* open_by_descriptor(long descriptor) {
  constexpr long longest_thread = 64;
  char path[256];
  char* end = append(path, "/proc/");
  struct stat file;
  const long length = system_call(SYS_readlink, "/proc/thread-self", end, longest_thread);
  if (length < 0 || system_call(SYS_fstat, descriptor, &file) < 0)
    return nullptr;
  end = append(end + length, "/fd/");
  for (ino_t bits = file.st_ino; bits != 0; bits /= 2)
    end = append(end, bits % 2 ? "./" : "/");
  long unit = 1;
  while (descriptor / unit >= 10)
    unit *= 10;
  for (; unit > 0; unit /= 10)
    *end++ = static_cast<char>('0' + descriptor / unit % 10);
  *end = '\0';
  return open_library(path, RTLD_NOW | RTLD_LOCAL);
}

void* open_own_runtime() {
  // The limit applies to a file in memory too, and going past it would raise a signal.
  if (rlimit limit; system_call(SYS_getrlimit, RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < image.size)
    return nullptr;
  const long descriptor = system_call(SYS_memfd_create, image.soname, MFD_CLOEXEC);
  if (descriptor < 0)
    return nullptr;
  const long written = system_call(SYS_write, descriptor, &image + 1, image.size);
  void* const library = written == static_cast<long>(image.size) ? open_by_descriptor(descriptor) : nullptr;
  system_call(SYS_close, descriptor);
  return library;
}

/// If two threads each load a copy, the name leads both to the first.
void* open_runtime() {
  const auto by_name = [] { return open_library(image.soname, RTLD_NOW | RTLD_NOLOAD); };
  if (void* const shared = by_name())
    return shared;
  return open_own_runtime() ? by_name() : nullptr;
}

/// A static program's dlopen would bring in a second C library.
bool is_dynamic() {
  return open_library && find_symbol && auxiliary_value && auxiliary_value(AT_BASE) != 0;
}

/// One call does the loading, and the others meanwhile run their original loops.
[[gnu::noinline, gnu::cold]] const embedding::Loaded* load() {
  if (claimed.load(std::memory_order_relaxed) || !has_c_library() || claimed.exchange(true))
    return nullptr;
  const int error = *errno_location();
  void* const runtime = is_dynamic() ? open_runtime() : nullptr;
  void* const entry = runtime ? find_symbol(runtime, embedding::load_symbol) : nullptr;
  const embedding::Loaded* const result = entry ? reinterpret_cast<embedding::Load>(entry)(&module) : nullptr;
  loaded.store(result, std::memory_order_release);
  *errno_location() = error;
  return result;
}

/// Saying no sends the call to the artifact, whose own gate asks the runtime.
[[gnu::always_inline]] std::uint64_t too_small(abi::Region* /*region*/) {
  const SmallCalls decision = small_calls.load(std::memory_order_relaxed);
  if (decision == SmallCalls::ignored) [[likely]]
    return 1;
  return decision == SmallCalls::undecided && decide_small_calls() == SmallCalls::ignored;
}

std::uint64_t peek(void* to, const void* from, std::uint64_t bytes) {
  const iovec local{to, bytes};
  const iovec remote{const_cast<void*>(from), bytes};
  return system_call(SYS_process_vm_readv, system_call(SYS_gettid), &local, 1, &remote, 1, 0) ==
         static_cast<long>(bytes);
}

// Only a loaded runtime makes an abi::Call.
void verify(abi::Call* call) {
  loaded.load(std::memory_order_acquire)->runtime->verify(call);
}

void abandon(abi::Call* call) {
  loaded.load(std::memory_order_acquire)->runtime->abandon(call);
}

constexpr std::uint64_t nothing_kept = 0;

} // namespace

/// The entries that code outside the artifact uses.
extern const abi::Runtime runtime asm("perch.stub.runtime");
const abi::Runtime runtime{
    .peek = peek, .verify = verify, .keeping = &nothing_kept, .too_small = too_small, .abandon = abandon};

/// One of the artifact's functions, or null.
void* function(std::uint64_t index) asm("perch.stub.function");
void* function(std::uint64_t index) {
  const embedding::Loaded* ready = loaded.load(std::memory_order_acquire);
  if (!ready)
    ready = load();
  return ready ? ready->functions[index] : nullptr;
}

} // namespace perch::stub
