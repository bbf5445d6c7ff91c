#include "daemon/rpc/tokens.h"

#include "support/guarded_file.h"
#include "support/text.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <iterator>
#include <sstream>

namespace perch::rpc {
namespace {

constexpr const char* token_form = "a token must be 16 to 1,024 visible ASCII characters";

Result<std::string> read_text(const std::string& path) {
  return read_guarded_file(path, 4 << 20).map([](std::string&& text) {
    return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : std::move(text);
  });
}

bool is_token(std::string_view word) {
  return word.size() >= 16 && word.size() <= 1024 &&
         std::ranges::all_of(word, [](char letter) { return letter > ' ' && letter <= '~'; });
}

std::vector<std::string> words_of(std::string_view line) {
  std::istringstream stream{std::string(line)};
  return {std::istream_iterator<std::string>(stream), {}};
}

} // namespace

Result<std::string> read_secret(const std::string& path) {
  Result<std::string> text = read_text(path);
  if (!text)
    return text;
  constexpr const char* space = " \t\r\n";
  text->erase(text->find_last_not_of(space) + 1);
  text->erase(0, text->find_first_not_of(space));
  if (text->empty())
    return failure(path + " is empty");
  if (text->find('\n') != std::string::npos)
    return failure(path + " has more than one line");
  return text;
}

Result<std::string> read_token(const std::string& path) {
  Result<std::string> token = read_secret(path);
  if (token && !is_token(*token))
    return failure(path + " must hold a token and nothing else, and " + token_form);
  return token;
}

Result<std::vector<Bearer>> read_bearers(const std::string& path) {
  const Result<std::string> text = read_text(path);
  if (!text)
    return failure(text.error());
  std::vector<Bearer> bearers;
  std::size_t number = 0;
  for (const std::string_view line : split_lines(*text)) {
    const std::string place = path + ":" + std::to_string(++number) + ": ";
    std::vector<std::string> words = words_of(line);
    words.erase(std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('#'); }),
                words.end());
    if (words.empty())
      continue;
    if (words.size() != 2 && (words.size() != 3 || words[2] != "admin"))
      return failure(place + "a line must be LABEL TOKEN, or LABEL TOKEN admin");
    if (!is_token(words[1]))
      return failure(place + token_form);
    Bearer bearer{words[0], words.size() == 3, hash(words[1])};
    if (std::ranges::find(bearers, bearer.token, &Bearer::token) != bearers.end())
      return failure(place + "an earlier line has the same token");
    bearers.push_back(std::move(bearer));
  }
  return bearers;
}

std::optional<Bearer> find_bearer(const std::vector<Bearer>& bearers, std::string_view token) {
  const Digest offered = hash(token);
  const Bearer* found = nullptr;
  for (const Bearer& bearer : bearers)
    if (CRYPTO_memcmp(bearer.token.data(), offered.data(), offered.size()) == 0)
      found = &bearer;
  return found ? std::optional(*found) : std::nullopt;
}

} // namespace perch::rpc
