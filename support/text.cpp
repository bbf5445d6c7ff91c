#include "support/text.h"

namespace perch {

std::string one_line(std::string_view text) {
  std::string line;
  for (const unsigned char c : text) {
    if (c == '\n')
      line += "\\n";
    else if (c < 0x20 || c == 0x7f)
      line += {'\\', 'x', "0123456789abcdef"[c >> 4], "0123456789abcdef"[c & 15]};
    else
      line += static_cast<char>(c);
  }
  return line;
}

} // namespace perch
