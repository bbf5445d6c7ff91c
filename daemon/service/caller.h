#pragma once

#include <string>

namespace perch {

/// Who is asking, as the transport vouches for it.
struct Caller {
  std::string name;            // "uid:1000", a token's label or a certificate's subject. For shares and logs.
  bool local = false;          // It came through the Unix socket.
  bool may_administer = false; // It may stop the daemon, and change what the cache gives to others.
};

} // namespace perch
