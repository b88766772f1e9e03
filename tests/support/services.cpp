#include "tests/support/services.hpp"

#include "tests/support/raw_http.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <random>

namespace st5800::test {
namespace {

using Arguments = std::vector<std::string>;

bool can_bind(int port) {
  const File socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket"};
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  return ::bind(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
         0;
}

std::string output_of(const Arguments& arguments, const ProcessOptions& options = {}) {
  const Outcome outcome = run(arguments, options);
  if (outcome.exit_code != 0) throw std::runtime_error{arguments.front() + ": " + outcome.err};
  return outcome.out;
}

void start_service(std::optional<Process>& process, const std::filesystem::path& directory,
                   int port, const std::function<bool()>& is_ready) {
  const std::filesystem::path log = directory.string() + ".log";
  write_file(log, "");
  const auto script = source_file("examples/cluster") / (directory.filename().string() + ".sh");
  process.emplace(Arguments{script, directory, std::to_string(port)},
                  ProcessOptions{.output = log, .errors = log});
  if (!eventually(is_ready)) throw std::runtime_error{"no start: " + read_file(log)};
}

Arguments with_any_port(const Arguments& flags) {
  const bool has_port = std::ranges::count(flags, "--port") > 0;
  return Arguments{program("st5800-cell")} + flags +
         (has_port ? Arguments{} : Arguments{"--port", "0"});
}

}  // namespace

int free_ports(int count) {
  std::random_device random;  // Not seeded, so that tests which run at once choose differently.
  while (true) {
    const int first = 20'000 + static_cast<int>(random() % 12'000);
    int free = 0;
    while (free < count && can_bind(first + free)) ++free;
    if (free == count) return first;
  }
}

Arguments operator+(Arguments arguments, const Arguments& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

CellProcess::CellProcess(const Arguments& flags) : Process{with_any_port(flags)} {
  address_ = read_line().substr(std::string_view{"listening on "}.size());
}

Services::Services() {
  ::setenv("AWS_ACCESS_KEY_ID", "key-of-the-tests", 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", secret, 1);
  for (const char* name : {"AWS_SESSION_TOKEN", "AWS_CA_BUNDLE"}) ::unsetenv(name);
  std::filesystem::permissions(directory_.path(), std::filesystem::perms::others_exec,
                               std::filesystem::perm_options::add);
  start_postgres();
  start_s3();
}

Services::~Services() try {
  if (postgres_) stop_postgres(SIGQUIT);
} catch (const std::exception&) {
  return;  // Its Process kills it.
}

void Services::start_postgres() {
  start_service(postgres_, directory_ / "postgres", port_, [&] {
    return run({"pg_isready", "-d", postgres_url()}).exit_code == 0;
  });
}

void Services::stop_postgres(int signal) {
  postgres_.value().signal(signal);
  postgres_.value().wait();
  postgres_.reset();
}

void Services::promote_postgres() {
  const std::filesystem::path signal = directory_ / "postgres/standby.signal";
  write_file(signal, "");
  std::filesystem::permissions(signal, std::filesystem::perms::all);
  start_postgres();
  sql("SELECT pg_promote()");
}

void Services::start_s3() {
  start_service(s3_, directory_ / "s3", port_ + 1, [&] {
    try {
      const std::string request = "GET /minio/health/cluster HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
      return ask(fmt::format("127.0.0.1:{}", port_ + 1), request).status() == 200;
    } catch (const Error&) {
      return false;
    }
  });
}

std::string Services::postgres_url(const std::string& database) const {
  return fmt::format("postgresql://st5800@127.0.0.1:{}/{}", port_, database);
}

std::string Services::s3_url(const std::string& prefix) const {
  return fmt::format("http://127.0.0.1:{}/archive/{}", port_ + 1, prefix);
}

Arguments Services::flags(const std::string& database, const std::string& prefix) const {
  return {"--postgres", postgres_url(database), "--s3", s3_url(prefix.empty() ? database : prefix)};
}

std::string Services::sql(const std::string& statement, const std::string& database) const {
  return output_of({"psql", "-XAtq", "-d", postgres_url(database), "-c", statement});
}

int Services::unfinished_uploads() const {
  int uploads = 0;
  std::error_code ignored;
  for (const auto& key :
       std::filesystem::directory_iterator{directory_ / "s3/data/.minio.sys/multipart", ignored}) {
    uploads += std::filesystem::is_empty(key, ignored) ? 0 : 1;
  }
  return uploads;
}

std::string Services::rclone(const Arguments& arguments) const {
  return output_of(Arguments{"rclone", "--config", "/dev/null"} + arguments,
                   {.environment = {{"RCLONE_CONFIG_S3_TYPE", "s3"},
                                    {"RCLONE_CONFIG_S3_PROVIDER", "Minio"},
                                    {"RCLONE_CONFIG_S3_ENV_AUTH", "true"},
                                    {"RCLONE_CONFIG_S3_ENDPOINT",
                                     fmt::format("http://127.0.0.1:{}", port_ + 1)}}});
}

}  // namespace st5800::test
