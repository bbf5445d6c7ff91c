// perch.h for C++17: handles that free themselves, and callbacks that may be lambdas.
//
//   perch::Client client = perch::Client::open();
//   perch::Module module = client.submit(ir, options);
//   if (auto* faster = module.lookup<void(long, double*)>("kernel"))
//     kernel = faster;
//
// perch.h says what each call does, and which thread may make it. Nothing here throws but for want of memory,
// so it suits hosts built with -fno-exceptions. A handle that could not be made is false, its `error()` says
// why, and it is safe to use: a host may ignore every error, and then runs its own code.
#ifndef PERCH_PERCH_HPP
#define PERCH_PERCH_HPP

#include "perch.h"

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perch {
inline namespace api {

inline constexpr std::chrono::milliseconds forever{PERCH_FOREVER};

struct Status {
  perch_status code = PERCH_OK;
  std::string message; // Set for an error.

  /// Call it on the thread that was given `code`.
  static Status of(perch_status code) { return {code, code < 0 ? perch_last_error() : ""}; }

  explicit operator bool() const { return code == PERCH_OK; }
};

/// Names and values, as in {{"device", "cpu"}, {"threads", "4"}}.
using Options = std::vector<std::pair<std::string, std::string>>;

using Resolver = std::function<void*(const char* name)>;

/// A module that something else owns.
class ModuleRef {
public:
  explicit ModuleRef(perch_module* handle = nullptr) : handle_(handle) {}

  perch_module* get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

  Status wait(std::chrono::milliseconds limit = forever) const {
    return Status::of(perch_wait(handle_, limit.count()));
  }

  /// Null unless there is a replacement now.
  template <typename Function = void()>
  Function* lookup(const std::string& name) const {
    perch_function function = nullptr;
    perch_lookup(handle_, name.c_str(), &function);
    return reinterpret_cast<Function*>(function);
  }

  /// Those that are replaced.
  std::vector<std::string> functions() const {
    std::vector<std::string> names(perch_function_count(handle_));
    for (std::size_t i = 0; i < names.size(); ++i)
      names[i] = perch_function_name(handle_, i);
    return names;
  }

  Status rebind(Resolver resolve) const {
    const auto call = [](void* context, const char* name) {
      return (*static_cast<Resolver*>(context))(name);
    };
    return Status::of(perch_rebind(handle_, call, &resolve));
  }

  /// Each is JSON, or empty on failure.
  std::string report() const { return text_from(perch_report); }
  std::string remarks() const { return text_from(perch_remarks); }

protected:
  perch_module* handle_;

private:
  std::string text_from(decltype(perch_report)* describe) const {
    char* json = nullptr;
    describe(handle_, &json);
    const std::unique_ptr<char, void (*)(char*)> owned(json, perch_free);
    return json ? json : "";
  }
};

/// The callbacks live as long as the module, and `on_ready` may destroy it.
struct ModuleOptions {
  std::string name;
  std::vector<std::string> entry_points;
  std::string choices;
  std::string schedules;
  Resolver resolve;
  std::function<void(ModuleRef module, const Status& status)> on_ready;
  std::function<void()> on_miss;
};

namespace detail {

/// What the pointers in a perch_module_options point to.
class Request : public std::enable_shared_from_this<Request> {
public:
  explicit Request(ModuleOptions options) : options_(std::move(options)) {
    for (const std::string& name : options_.entry_points)
      entry_points_.push_back(name.c_str());
  }

  perch_module_options for_c() {
    perch_module_options result{};
    result.size = sizeof result;
    result.name = options_.name.c_str();
    result.entry_points = entry_points_.data();
    result.entry_point_count = entry_points_.size();
    result.choices = options_.choices.empty() ? nullptr : options_.choices.c_str();
    result.schedules = options_.schedules.c_str();
    result.context = this;
    if (options_.resolve)
      result.resolve = [](void* self, const char* name) { return hold(self)->options_.resolve(name); };
    if (options_.on_miss)
      result.on_miss = [](void* self) { hold(self)->options_.on_miss(); };
    if (options_.on_ready)
      result.on_ready = [](void* self, perch_module* module, perch_status status) {
        hold(self)->options_.on_ready(ModuleRef(module), Status::of(status));
      };
    return result;
  }

private:
  static std::shared_ptr<Request> hold(void* self) { return static_cast<Request*>(self)->shared_from_this(); }

  ModuleOptions options_;
  std::vector<const char*> entry_points_;
};

} // namespace detail

/// Keeps its client open.
class Module : public ModuleRef {
public:
  Module() = default;
  Module(Module&& other) noexcept { swap(other); }
  Module& operator=(Module other) noexcept {
    swap(other);
    return *this;
  }
  ~Module() { perch_release(handle_); }

  /// Releases it now, and unloads its replacements too.
  void unload() {
    perch_unload(std::exchange(handle_, nullptr));
    *this = Module();
  }

  const Status& error() const { return error_; }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it also tells why a submit failed.
  Status wait(std::chrono::milliseconds limit = forever) const {
    return error_ ? ModuleRef::wait(limit) : error_;
  }

private:
  friend class Client;

  void swap(Module& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(client_, other.client_);
    std::swap(request_, other.request_);
    std::swap(error_, other.error_);
  }

  std::shared_ptr<perch_client> client_;
  std::shared_ptr<detail::Request> request_;
  Status error_;
};

/// Copies share one client, which is closed when the last of them and of their modules is gone.
class Client {
public:
  static Client open(const Options& options = {}) {
    const std::unique_ptr<perch_options, void (*)(perch_options*)> set(perch_options_new(),
                                                                       perch_options_free);
    for (const auto& [name, value] : options)
      if (Status status = Status::of(perch_options_set(set.get(), name.c_str(), value.c_str())); !status)
        return {nullptr, std::move(status)};
    perch_client* handle = nullptr;
    Status status = Status::of(perch_open(set.get(), &handle));
    return {{handle, perch_close}, std::move(status)};
  }

  /// Never closes `handle`.
  static Client borrow(perch_client* handle) { return {{std::shared_ptr<void>(), handle}, {}}; }

  perch_client* get() const { return handle_.get(); }
  explicit operator bool() const { return get() != nullptr; }
  const Status& error() const { return error_; }

  /// The callbacks may run before this returns.
  Module submit(std::string_view ir, ModuleOptions options = {}) const {
    return create(perch_submit, ir, std::move(options));
  }

  Module load(std::string_view artifact, ModuleOptions options = {}) const {
    return create(perch_load, artifact, std::move(options));
  }

  Status prefetch(const std::string& path) const { return checked(perch_prefetch(get(), path.c_str())); }

  Status prefetch_module(std::string_view ir, ModuleOptions options = {}) const {
    detail::Request request(std::move(options));
    const perch_module_options plain = request.for_c();
    return checked(perch_prefetch_module(get(), ir.data(), ir.size(), &plain));
  }

  Status wait_for_prefetches(std::chrono::milliseconds limit = forever,
                             perch_prefetch_counts* counts = nullptr) const {
    return checked(perch_prefetch_wait(get(), limit.count(), counts));
  }

  Status trim() const { return checked(perch_trim(get())); }
  Status write_report() const { return checked(perch_write_report(get())); }
  std::uint64_t mismatch_count() const { return perch_mismatch_count(get()); }

private:
  Client(std::shared_ptr<perch_client> handle, Status error)
      : handle_(std::move(handle)), error_(std::move(error)) {}

  /// Why the client is missing says more than that a pointer was null.
  Status checked(perch_status code) const { return error_ ? Status::of(code) : error_; }

  Module create(decltype(perch_submit)* start, std::string_view bytes, ModuleOptions options) const {
    Module module;
    module.client_ = handle_;
    module.request_ = std::make_shared<detail::Request>(std::move(options));
    const perch_module_options plain = module.request_->for_c();
    module.error_ = checked(start(get(), bytes.data(), bytes.size(), &plain, &module.handle_));
    return module;
  }

  std::shared_ptr<perch_client> handle_;
  Status error_;
};

/// Calls through a pointer that another thread may overwrite before it unloads the replacement.
template <typename Answer, typename... Parameters, typename... Arguments>
Answer guarded_call(Answer (*const volatile& pointer)(Parameters...), Arguments&&... arguments) {
  perch_call* entered = nullptr;
  const auto function = reinterpret_cast<Answer (*)(Parameters...)>(
      perch_enter(static_cast<const volatile void*>(&pointer), &entered));
  const std::unique_ptr<perch_call, void (*)(perch_call*)> leave(entered, perch_leave);
  return function(std::forward<Arguments>(arguments)...);
}

/// A range that stays on the GPU until this is destroyed. It is false if nothing is kept, and still works.
class Kept {
public:
  Kept(const Client& client, void* address, std::size_t size)
      : address_(address), size_(size), error_(Status::of(perch_keep(client.get(), address, size))) {}
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;

  /// Fetches, but cannot say whether that worked. Call `fetch` first to find out.
  ~Kept() {
    if (error_)
      perch_unkeep(address_);
  }

  explicit operator bool() const { return static_cast<bool>(error_); }
  const Status& error() const { return error_; }

  Status changed() const { return Status::of(perch_changed(address_, size_)); }
  Status fetch() const { return Status::of(perch_fetch(address_, size_)); }

private:
  void* address_;
  std::size_t size_;
  Status error_;
};

} // namespace api
} // namespace perch

#endif
