// The C API for unloading.
#include "client/api/client.h"
#include "client/fetch/calls.h"
#include "client/guest/shield.h"

using namespace perch;

void perch_unload(perch_module* module) {
  if (module)
    shielded([&] { release_module(*module, Parting::calls_end); });
}

perch_function perch_enter(const volatile void* pointer, perch_call** call) {
  return reinterpret_cast<perch_function>(enter_call(static_cast<void* const volatile*>(pointer), *call));
}

void perch_leave(perch_call* call) {
  leave_call(call);
}
