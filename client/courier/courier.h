// How a client reaches perchd without linking gRPC. Link perch_courier_link; client/CMakeLists.txt adds
// this folder.
//
//   perch-courier --cache-dir DIRECTORY [--server ADDRESS] [compile | tune | status | stop | clear |
//                 import | repair]
//
// For `compile`, the default, it reads one frame holding a CompileRequest from descriptor 0, writes one frame
// holding a CompileReply to descriptor 1, and exits. Without --server it starts the directory's perchd if
// none is running. Every problem comes back as a reply. Once the request has been written, the compile goes
// on and is stored even if the client closes its end or exits. `tune` does the same with a TuningChange and
// a TuningReply, and `import` and `repair` with an ImportCall and a CacheChange. The other verbs read
// nothing, and write a ControlReply.
//
// The courier is never the client's child (see start_detached), so there is nothing to reap or to kill.
#pragma once

#include "proto/control.h"
#include "proto/request.h"
#include "proto/tuning.h"
#include "support/descriptor.h"

#include <string>
#include <vector>

namespace perch {

/// Names the build or program that a request belongs to. By default that is the session of its process.
inline constexpr const char* client_variable = "PERCH_CLIENT";

/// Which daemon to ask.
struct DaemonAddress {
  std::string cache_directory;          // Absolute.
  std::string server;                   // As PERCH_SERVER, or empty for the directory's own daemon.
  std::vector<std::string> environment; // For the courier, and for a daemon that it starts.
};

/// From PERCH_CACHE_DIR and PERCH_SERVER, with a copy of the environment.
DaemonAddress daemon_address_from_environment();

/// Starts a courier and returns the socket to it. Follow with write_frame(encode(request)), then read_frame
/// and decode_reply. shutdown() on the socket, from another thread, ends either wait.
Result<Descriptor> start_courier(const DaemonAddress& daemon, const std::string& verb = "compile");

/// All of those steps. Blocks until the compile ends; any problem is a reply whose status says so.
CompileReply compile_through_courier(const DaemonAddress& daemon, const CompileRequest& request);

/// The two halves of a change of tunings. Between them, the caller may wait on the socket as it likes.
Result<Descriptor> send_tuning_change(const DaemonAddress& daemon, const TuningChange& change);
Result<TuningReply> receive_tuning_reply(const Descriptor& courier);

/// Has a courier do "status", "stop" or "clear", and waits for its answer.
Result<ControlReply> control_through_courier(const DaemonAddress& daemon, const std::string& verb);

} // namespace perch
