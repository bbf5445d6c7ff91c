// Results that are kept in memory for a while, since a team's machines ask for the same few modules at once.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace perch {

/// Values by name, within a budget of bytes. Any thread may call any method, and no name
/// is hashed or compared under the lock, so one may be as long as a module.
template <typename Value>
class Recent {
public:
  explicit Recent(std::size_t budget) : budget_(budget) {}

  /// May be null.
  std::shared_ptr<const Value> find(std::string_view name) {
    if (!is_worth_keeping(name.size()))
      return nullptr;
    const std::size_t place = std::hash<std::string_view>()(name);
    std::unique_lock lock(mutex_);
    const auto found = items_.find(place);
    const std::shared_ptr<const Item> item = found == items_.end() ? nullptr : found->second;
    lock.unlock();
    return item && item->name == name ? std::shared_ptr<const Value>(item, &item->value) : nullptr;
  }

  /// `make` returns the value, which owns `bytes` on the heap. It is not called for one that is too large.
  void add(std::string_view name, std::size_t bytes, const auto& make) {
    bytes += name.size() + sizeof(Item);
    if (!is_worth_keeping(bytes))
      return;
    const std::size_t place = std::hash<std::string_view>()(name);
    auto item = std::make_shared<const Item>(Item{std::string(name), make(), bytes});
    const std::lock_guard lock(mutex_);
    if (const auto old = items_.find(place); old != items_.end())
      drop(old);
    // The next by hash is as good as one at random, which keeps some hits even when names come in a cycle.
    while (bytes_ + bytes > budget_) {
      const auto next = items_.upper_bound(place);
      drop(next == items_.end() ? items_.begin() : next);
    }
    items_.emplace(place, std::move(item));
    bytes_ += bytes;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    items_.clear();
    bytes_ = 0;
  }

private:
  struct Item {
    std::string name;
    Value value;
    std::size_t bytes = 0;
  };
  using Items = std::map<std::size_t, std::shared_ptr<const Item>>;

  void drop(Items::iterator item) {
    bytes_ -= item->second->bytes;
    items_.erase(item);
  }

  bool is_worth_keeping(std::size_t bytes) const { return bytes <= budget_ / 4; }

  const std::size_t budget_;
  std::mutex mutex_; // Guards the next two.
  Items items_;
  std::size_t bytes_ = 0;
};

} // namespace perch
