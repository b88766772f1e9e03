#include "tests/support/dav.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace st5800::test {
namespace {

/// What is next between `open` and `close`, which it removes with all before it.
std::optional<std::string_view> take_between(std::string_view& text, std::string_view open,
                                             std::string_view close) {
  const std::size_t start = text.find(open);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + open.size());
  const std::string_view inner = text.substr(0, text.find(close));
  text.remove_prefix(std::min(inner.size() + close.size(), text.size()));
  return inner;
}

}  // namespace

std::string plain_path(std::string_view url) {
  url.remove_prefix(url.find("/webdav") + 7);
  if (url.ends_with('/')) url.remove_suffix(1);
  std::string path;
  for (std::size_t i = 0; i < url.size(); i += url[i] == '%' ? 3 : 1) {
    path += url[i] == '%'
                ? static_cast<char>(std::stoi(std::string{url.substr(i + 1, 2)}, nullptr, 16))
                : url[i];
  }
  return path;
}

std::map<std::string, Properties> read_multistatus(std::string_view xml) {
  std::map<std::string, Properties> entries;
  while (const auto href = take_between(xml, "<href>", "</href>")) {
    EXPECT_FALSE(entries.contains(plain_path(*href))) << *href;
    Properties& properties = entries[plain_path(*href)];
    std::string_view found = take_between(xml, "<prop>", "</prop>").value();
    while (const auto tag = take_between(found, "<", ">")) {
      const std::string name{tag->substr(0, tag->find('/'))};
      properties[name] =
          tag->ends_with('/') ? "" : take_between(found, "", "</" + name + '>').value();
    }
  }
  return entries;
}

std::vector<std::string> links_in(std::string_view html) {
  std::vector<std::string> links;
  while (const auto link = take_between(html, "href=\"", "\"")) {
    if (link->starts_with("/webdav")) links.emplace_back(*link);
  }
  return links;
}

std::string dav_request(std::string_view method, std::string_view path, std::string_view headers,
                        std::string_view body) {
  return fmt::format("{} /webdav{} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n{}\r\n{}",
                     method, path, body.size(), headers, body);
}

}  // namespace st5800::test
