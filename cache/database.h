// Ownership and errors for SQLite. Values are always bound, never pasted into SQL.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace perch::sql {

/// Thrown by everything here. It never leaves cache/, whose functions return a Result.
struct Error : std::runtime_error {
  enum class Kind { other, damaged, full }; // A damaged file is corrupt, lacks a table, or is no database.
  explicit Error(const std::string& message, Kind kind = Kind::other)
      : std::runtime_error(message), kind(kind) {}
  Kind kind;
};

inline constexpr int writer_patience_ms = 2000;

struct Blob {
  std::string_view bytes;
};

struct Real {
  double value = 0;
};

class Statement {
public:
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  explicit Statement(Handle statement) : statement_(std::move(statement)) {}

  /// Binds the next parameter, by copy.
  void bind(std::int64_t number);
  void bind(Real real);
  void bind(std::string_view text);
  void bind(Blob blob);

  /// Whether there is another row.
  bool step();
  std::int64_t number(int column) const;
  std::string bytes(int column) const;

private:
  void check(int code) const;

  Handle statement_;
  int bound_ = 0;
};

/// `glance` reads too, but writes none of the side files, and so fails where they are missing. With no writer
/// about, that saves rebuilding the index on disk, which every other reader would have to wait for. `frozen`
/// needs no side files and takes no locks, so it is only for a read-only disk.
enum class Access { frozen, glance, read, write };

/// For one thread at a time.
class Database {
public:
  Database(const std::string& path, Access access);

  Database(Database&&) = default;
  Database& operator=(Database&&) = delete; // It would close the connection before its statements.
  ~Database() = default;

  /// From now on each text is prepared once, so no two statements of one text may be alive together.
  void keep_statements() { keeps_ = true; }

  /// How long to wait for a lock.
  void set_patience(int milliseconds);

  /// Otherwise a writer that only looked may still change the file, by moving its log into it.
  void set_checkpoint_on_close(bool on);

  /// Runs any number of statements that have no parameters.
  void execute(const char* script);

  template <typename... Values>
  Statement query(const char* text, const Values&... values) {
    Statement statement = prepare(text);
    (statement.bind(values), ...);
    return statement;
  }

  template <typename... Values>
  void run(const char* text, const Values&... values) {
    for (Statement statement = query(text, values...); statement.step();) {
    }
  }

  /// The first column of the first row, or 0.
  template <typename... Values>
  std::int64_t number(const char* text, const Values&... values) {
    Statement statement = query(text, values...);
    return statement.step() ? statement.number(0) : 0;
  }

  /// A large value, with one copy fewer than a query makes.
  std::string read_blob(const char* table, const char* column, std::int64_t row);

private:
  friend class Transaction;
  Statement prepare(const char* text);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::vector<Statement::Handle> kept_;
  bool keeps_ = false;
};

/// Rolls back unless committed.
class Transaction {
public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();
  void commit();

private:
  Database& database_;
};

} // namespace perch::sql
