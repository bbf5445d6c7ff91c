// perchd's connections to cache.db: one that writes, and a pool that reads beside it without waiting for it.
#pragma once

#include "cache/database.h"
#include "support/result.h"

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

namespace perch {

/// A reader that never finishes keeps SQLite from reusing its log. Past this size, writes are refused.
inline constexpr std::int64_t longest_log = 64 << 20;

/// Any thread may call any method. Each opens the database if need be, so a cache that is deleted, or a disk
/// that fills for a while, costs only the calls in between. A database that is found to be corrupt is renamed
/// to cache.db.corrupt, and a new one is started with its tunings. One with a newer schema is left untouched.
class Connections {
public:
  /// May throw sql::Error, and may be run a second time if it does.
  using Work = std::function<void(sql::Database&)>;

  explicit Connections(std::string cache_directory) : directory_(std::move(cache_directory)) {}

  /// The log is emptied whenever a write leaves it longer than this. Comes before any other call.
  void set_log_size(std::int64_t bytes) { log_size_ = bytes; }

  Result<> write(const Work& work);

  /// Never waits for the writer. False if there is no database, or `work` threw.
  bool try_read(const Work& work);

  /// Where that fails it turns to the writer, which can migrate or replace the database. With no database,
  /// `work` is not run.
  Result<> read(const Work& work) { return try_read(work) || !exists() ? Result<>() : write(work); }

  /// Moves the log into the database, unless a reader is in the way. Only then do freed pages go back to the
  /// disk.
  Result<> checkpoint();

  /// Starts a new database with the old one's tunings, and says how many those are.
  enum class Old { set_aside, remove };
  Result<std::uint64_t> start_again(Old old);

  bool exists() const;

  /// Grows with each write.
  std::uint64_t writes() const { return writes_; }

  /// Differs after each write, and after others have changed the files. Theirs may be missed if they fall in
  /// the same tick of the kernel's clock as the change before.
  using State = std::array<std::int64_t, 7>;
  State state() const;

  /// A line for the log if the database has been set aside since the last call, or else nothing.
  std::string take_news();

private:
  /// The file's inode, mode, owner and group. When one changes, whether it is private is checked again.
  using Identity = std::array<std::uint64_t, 4>;

  struct Open {
    sql::Database database;
    std::optional<Identity> identity; // None for a connection that is not to be used again.
  };

  Identity identity() const;
  void open_writer();
  void close_all();
  bool empty_log();
  std::uint64_t replace(Old old);
  std::unique_ptr<Open> borrow_reader();
  tl::unexpected<std::string> failure_of(const sql::Error& error) const;

  const std::string directory_;
  std::int64_t log_size_ = 8 << 20;
  std::atomic<std::uint64_t> writes_ = 0;

  std::mutex writing_; // Guards the next three, and is taken before pooling_.
  std::unique_ptr<Open> writer_;
  std::chrono::steady_clock::time_point impatient_until_;
  std::string news_;

  std::mutex pooling_;
  std::vector<std::unique_ptr<Open>> idle_readers_;
};

std::string set_aside_path(const std::string& cache_directory);

} // namespace perch
