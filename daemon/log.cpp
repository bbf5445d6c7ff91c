#include "daemon/log.h"

#include "support/text.h"

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace perch {
namespace {

/// journald and container runtimes cut a line at 16 KiB or more, and would take the rest for a new one. An
/// escape is at most six times as long as its byte.
constexpr std::size_t longest_message = 2500;
constexpr std::size_t largest_log = 1 << 20;

thread_local std::string current_request;

/// Some readers end a line at these three as well.
std::string plain_line(std::string_view text) {
  std::string line = one_line(text);
  for (const auto& [raw, escaped] : {std::pair<std::string_view, std::string_view>{"\u0085", "\\u0085"},
                                     {"\u2028", "\\u2028"},
                                     {"\u2029", "\\u2029"}})
    for (std::size_t at = 0; (at = line.find(raw, at)) != std::string::npos;)
      line.replace(at, raw.size(), escaped);
  return line;
}

std::string text_line(const spdlog::details::log_msg& entry, const std::string& message) {
  using namespace std::chrono;
  return fmt::format("{:%F %T}.{:03} {}: {}\n", fmt::localtime(system_clock::to_time_t(entry.time)),
                     entry.time.time_since_epoch() / 1ms % 1000, spdlog::level::to_string_view(entry.level),
                     plain_line(current_request.empty() ? message : "[" + current_request + "] " + message));
}

std::string json_line(const spdlog::details::log_msg& entry, const std::string& message) {
  using namespace std::chrono;
  nlohmann::ordered_json line{
      {"time", fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(system_clock::to_time_t(entry.time)),
                           entry.time.time_since_epoch() / 1ms % 1000)},
      {"level", fmt::to_string(spdlog::level::to_string_view(entry.level))}};
  if (!current_request.empty())
    line["request"] = current_request;
  line["message"] = message;
  return line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

/// The loggers are synchronous, so this runs on the thread that logs.
class Formatter final : public spdlog::formatter {
public:
  explicit Formatter(bool json) : json_(json) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    std::string message(entry.payload.data(), std::min(entry.payload.size(), longest_message));
    if (entry.payload.size() > longest_message)
      message += "...";
    out.append(json_ ? json_line(entry, message) : text_line(entry, message));
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<Formatter>(json_); }

private:
  bool json_;
};

void log_to(spdlog::sink_ptr sink, const LogSettings& settings) {
  const auto logger = std::make_shared<spdlog::logger>("perchd", std::move(sink));
  logger->set_formatter(std::make_unique<Formatter>(settings.format == "json"));
  logger->set_level(spdlog::level::from_str(settings.level));
  logger->flush_on(spdlog::level::debug);
  logger->set_error_handler([](const std::string&) {}); // A full disk costs the lines, and nothing else.
  spdlog::set_default_logger(logger);
}

} // namespace

void start_log(const LogSettings& settings, const std::string& file) {
  log_to(std::make_shared<spdlog::sinks::stderr_sink_mt>(), settings);
  try {
    if (!file.empty())
      log_to(std::make_shared<spdlog::sinks::rotating_file_sink_mt>(file, largest_log, 1), settings);
  } catch (const spdlog::spdlog_ex& error) {
    spdlog::warn("{}", error.what());
  }
}

LogScope::LogScope(std::string request) : outer_(std::exchange(current_request, std::move(request))) {}

LogScope::~LogScope() {
  current_request = std::move(outer_);
}

const std::string& LogScope::request() {
  return current_request;
}

} // namespace perch
