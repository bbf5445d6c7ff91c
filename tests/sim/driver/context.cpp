// The primary context, which is the only one, and each thread's stack of current contexts.
#include "tests/sim/driver/call.h"
#include "tests/sim/driver/capture.h"

namespace perch::sim {
namespace {

void check_context(const Driver& driver, Handle context) {
  if (context != primary_context || driver.retains == 0)
    violate(Status::invalid_context, hex(context) + " is not a retained context");
}

} // namespace

Status cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return call(__func__, {Needs::initialisation, Status::out_of_memory}, [&](Driver& driver) {
    check_device(device);
    *non_null(context) = primary_context;
    ++driver.retains;
  });
}

Status cuDevicePrimaryCtxRelease_v2(int device) {
  return call(__func__, device_query, [&](Driver& driver) {
    check_device(device);
    check_context(driver, primary_context);
    if (--driver.retains != 0)
      return;
    driver.context = {{driver.memory, driver.totals}};
    driver.memory.release_all();
  });
}

Status cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  return call(__func__, device_query, [&](Driver& driver) {
    check_device(device);
    *non_null(flags) = 0;
    *non_null(is_active) = driver.retains != 0;
  });
}

Status cuCtxPushCurrent_v2(Handle context) {
  return call(__func__, device_query, [&](Driver& driver) {
    check_context(driver, context);
    context_stack().push_back(context);
  });
}

Status cuCtxPopCurrent_v2(Handle* context) {
  return call(__func__, device_query, [&](Driver&) {
    if (context_stack().empty())
      violate(Status::invalid_context, "the thread has no current context");
    if (context)
      *context = context_stack().back();
    context_stack().pop_back();
  });
}

Status cuCtxGetCurrent(Handle* context) {
  return call(__func__, device_query,
              [&](Driver&) { *non_null(context) = context_stack().empty() ? 0 : context_stack().back(); });
}

Status cuCtxSetCurrent(Handle context) {
  return call(__func__, device_query, [&](Driver& driver) {
    if (context != 0)
      check_context(driver, context);
    if (!context_stack().empty())
      context_stack().pop_back();
    if (context != 0)
      context_stack().push_back(context);
  });
}

Status cuCtxGetDevice(int* device) {
  return call(__func__, device_query, [&](Driver&) {
    if (context_stack().empty())
      refuse(Status::invalid_context);
    *non_null(device) = 0;
  });
}

Status cuCtxSynchronize() {
  return call(__func__, device_work, [](Driver& driver) {
    if (!driver.context.captures.empty())
      check_not_capturing(driver, driver.context.captures.begin()->first);
    driver.context.queues.finish_all();
  });
}

} // namespace perch::sim
