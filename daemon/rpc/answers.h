// The calls that come often, or wait long, and so are served from call loops.
#pragma once

#include "daemon/rpc/call_loop.h"
#include "daemon/rpc/callers.h"
#include "daemon/service/service.h"

namespace perch::rpc {

/// Each method that takes a call is for Method::serve. Whatever may take long goes to a thread of the class's
/// own.
class Answers {
public:
  Answers(Service& service, Callers& callers) : service_(service), callers_(callers) {}

  void compile(Call& call);
  void get_status(Call& call);
  void change_tunings(Call& call);

  DaemonStatus status();

private:
  void submit(const Call::Handle& call, grpc::ByteBuffer& message, const Visit& visit);

  Service& service_;
  Callers& callers_;
  std::atomic<std::size_t> changes_waiting_ = 0;
  ThreadPool large_modules_{"perchd-large", 2};
  ThreadPool statuses_{"perchd-status", 1}; // It may have to read the hit log.
  ThreadPool changes_{"perchd-tunings", 1}; // The service makes one at a time.
};

} // namespace perch::rpc
