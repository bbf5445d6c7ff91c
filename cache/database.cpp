#include "cache/database.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace perch::sql {
namespace {

constexpr int reader_patience_ms = 250;

/// SQLite has no code for these. A later release's layout never gets this far: its version is read first.
bool is_wrong_layout(std::string_view message) {
  return std::ranges::any_of(
      std::array{"no such table", "no such column", "columns but", "already exists",
                 "unsupported file format"},
      [&](const char* words) { return message.find(words) != std::string_view::npos; });
}

void check_code(sqlite3* connection, int code) {
  if (code == SQLITE_OK)
    return;
  const std::string message = connection ? sqlite3_errmsg(connection) : sqlite3_errstr(code);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || (code == SQLITE_ERROR && is_wrong_layout(message)))
    throw Error(message, Error::Kind::damaged);
  throw Error(message, code == SQLITE_FULL ? Error::Kind::full : Error::Kind::other);
}

/// Makes a kept statement ready for its next use, and frees the values that were bound to it.
int put_back(sqlite3_stmt* statement) {
  sqlite3_reset(statement);
  return sqlite3_clear_bindings(statement);
}

/// SQLite takes a null pointer for NULL, even where the length is zero.
const char* data_of(std::string_view bytes) {
  return bytes.empty() ? "" : bytes.data();
}

/// Within a URI's path, only these three characters have a meaning.
std::string uri_of(const std::string& path, Access access) {
  std::string uri = path.starts_with('/') ? "file://" : "file:";
  for (const char c : path)
    uri += c == '%' ? "%25" : c == '?' ? "%3f" : c == '#' ? "%23" : std::string(1, c);
  return uri + (access == Access::glance   ? "?readonly_shm=1"
                : access == Access::frozen ? "?immutable=1"
                                           : "");
}

} // namespace

void Statement::check(int code) const {
  check_code(sqlite3_db_handle(statement_.get()), code);
}

void Statement::bind(std::int64_t number) {
  check(sqlite3_bind_int64(statement_.get(), ++bound_, number));
}

void Statement::bind(Real real) {
  check(sqlite3_bind_double(statement_.get(), ++bound_, real.value));
}

void Statement::bind(std::string_view text) {
  check(sqlite3_bind_text64(statement_.get(), ++bound_, data_of(text), text.size(), SQLITE_TRANSIENT,
                            SQLITE_UTF8));
}

void Statement::bind(Blob blob) {
  check(sqlite3_bind_blob64(statement_.get(), ++bound_, data_of(blob.bytes), blob.bytes.size(),
                            SQLITE_TRANSIENT));
}

bool Statement::step() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE)
    check(code);
  return code == SQLITE_ROW;
}

std::int64_t Statement::number(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::string Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return data ? std::string(data, sqlite3_column_bytes(statement_.get(), column)) : std::string();
}

Database::Database(const std::string& path, Access access) : connection_(nullptr, sqlite3_close) {
  const bool writes = access == Access::write;
  // A host may have turned on SQLite's shared cache for its own databases.
  const int flags = SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE |
                    (writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY);
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(uri_of(path, access).c_str(), &opened, flags | SQLITE_OPEN_URI, nullptr);
  connection_.reset(opened);
  check_code(opened, code);
  sqlite3_busy_timeout(opened, writes ? writer_patience_ms : reader_patience_ms);
  // A reader that may not create files can open a WAL database only if its side files are still there.
  if (int keep = 1; writes)
    sqlite3_file_control(opened, "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
}

void Database::set_patience(int milliseconds) {
  sqlite3_busy_timeout(connection_.get(), milliseconds);
}

void Database::set_checkpoint_on_close(bool on) {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, on ? 0 : 1, nullptr);
}

Statement Database::prepare(const char* text) {
  for (const Statement::Handle& kept : kept_)
    if (std::strcmp(sqlite3_sql(kept.get()), text) == 0)
      return Statement({kept.get(), put_back});
  sqlite3_stmt* prepared = nullptr;
  check_code(connection_.get(), sqlite3_prepare_v2(connection_.get(), text, -1, &prepared, nullptr));
  Statement::Handle owned(prepared, sqlite3_finalize);
  if (!keeps_)
    return Statement(std::move(owned));
  kept_.push_back(std::move(owned));
  return Statement({prepared, put_back});
}

void Database::execute(const char* script) {
  check_code(connection_.get(), sqlite3_exec(connection_.get(), script, nullptr, nullptr, nullptr));
}

std::string Database::read_blob(const char* table, const char* column, std::int64_t row) {
  sqlite3_blob* opened = nullptr;
  check_code(connection_.get(), sqlite3_blob_open(connection_.get(), "main", table, column, row, 0, &opened));
  const std::unique_ptr<sqlite3_blob, int (*)(sqlite3_blob*)> blob(opened, sqlite3_blob_close);
  const int size = sqlite3_blob_bytes(opened);
  std::string bytes(size, '\0');
  check_code(connection_.get(), sqlite3_blob_read(opened, bytes.data(), size, 0));
  return bytes;
}

Transaction::Transaction(Database& database) : database_(database) {
  database_.execute("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
  if (sqlite3* connection = database_.connection_.get(); !sqlite3_get_autocommit(connection))
    sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() {
  database_.execute("COMMIT");
}

} // namespace perch::sql
