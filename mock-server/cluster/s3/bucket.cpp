#include "mock-server/cluster/s3/bucket.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/support/text/xml.hpp"

#include <algorithm>
#include <regex>
#include <thread>

namespace st5800::mock {
namespace {

using detail::XmlElement;
using namespace std::chrono_literals;

/// One with no name if `text` is not XML.
XmlElement root_of(std::string_view text) try {
  return detail::parse_xml(text);
} catch (const detail::XmlError&) {
  return {};
}

std::string text_in(const XmlElement& parent, std::string_view name) {
  const auto child = std::ranges::find(parent.children, name, &XmlElement::name);
  return child == parent.children.end() ? "" : child->text;
}

XmlElement expected(const SignedHttp::Reply& reply, std::string_view name) {
  XmlElement root = root_of(reply.body);
  if (root.name == name) return root;
  throw detail::make_error(ErrorCode::unavailable, "S3: a reply is no {}", name);
}

/// Empty for a success. The rest of an error is not read, since it can name the access key.
std::string error_code_of(const SignedHttp::Request& request, const SignedHttp::Reply& reply) {
  const bool is_good = reply.status / 100 == 2;
  // The reply to a POST can begin well and end badly.
  if (is_good && request.method != "POST") return "";
  const XmlElement root = root_of(reply.body);
  if (is_good && root.name != "Error") return "";
  const std::string code = text_in(root, "Code");
  return code.empty() ? "no S3 error" : code;
}

std::string_view advice_for(const SignedHttp::Reply& reply, std::string_view code) {
  if (code == "NoSuchBucket") return "; create the bucket first";
  if (reply.status == 403)
    return "; check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and their rights";
  if (reply.status == 301 || reply.status == 400) return "; check the URL and AWS_REGION";
  return "";
}

}  // namespace

Bucket::Bucket(const std::string& url) {
  const std::regex form{R"((https?://[\w.:\[\]-]+/\w[\w.-]*)((/\w[\w.-]*)*)/?)"};
  std::smatch parts;
  if (url.size() > 512 || !std::regex_match(url, parts, form)) {
    // It is not repeated, since it may have a secret.
    detail::refuse(
        "the bucket's URL must be http[s]://HOST[:PORT]/BUCKET[/PREFIX], with only letters, "
        "digits, "
        "'.', '-' and '_' in its names; keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  root_ = parts[1];
  name_ = root_ + parts[2].str();
  if (parts[2].length() > 0) prefix_ = parts[2].str().substr(1) + '/';
}

std::string Bucket::url_of(std::string_view key) const {
  return fmt::format("{}/{}{}", root_, prefix_, key);
}

// A client retries too, but would have to send all of a large object again.
SignedHttp::Reply Bucket::send(const SignedHttp::Request& request, std::string_view tolerated) {
  for (auto pause = 50ms;; pause *= 4) {
    SignedHttp::Reply reply = http_.send(request);
    const std::string code = reply.failure.empty() ? error_code_of(request, reply) : reply.failure;
    if (code.empty() || code == tolerated || reply.status == 416) return reply;
    if (reply.status == 507 || code.find("Quota") != code.npos) {
      throw Error{ErrorCode::full, "capacity limit reached, in the object store"};
    }
    const bool may_pass = reply.status < 300 || reply.status >= 500 || reply.status == 429;
    if (!may_pass || reply.timed_out || pause > 200ms) {
      if (!reply.failure.empty()) {
        throw detail::make_error(ErrorCode::unavailable, "S3: {}: {}", name_, reply.failure);
      }
      throw detail::make_error(ErrorCode::unavailable, "S3: {} answers a {} with {}, {}{}", name_,
                               request.method, reply.status, detail::quote(code),
                               advice_for(reply, code));
    }
    std::this_thread::sleep_for(pause);
  }
}

void Bucket::put(std::string_view key, std::string_view bytes) {
  send({.method = "PUT", .url = url_of(key), .body = bytes});
}

std::optional<std::string> Bucket::get(std::string_view key) {
  SignedHttp::Reply reply = send({.url = url_of(key)}, "NoSuchKey");
  return reply.status == 404 ? std::nullopt : std::optional{std::move(reply.body)};
}

std::optional<Bucket::Piece> Bucket::get(std::string_view key, ByteRange range) {
  SignedHttp::Reply reply = send(
      {.url = url_of(key), .range = fmt::format("{}-{}", range.first, range.end - 1)}, "NoSuchKey");
  if (reply.status == 404) return std::nullopt;
  if (reply.status == 416) return Piece{};
  // A store may answer 200 where the range is all of the object.
  if (reply.status == 200 && range.first == 0 && reply.body.size() <= range.end) {
    const std::size_t size = reply.body.size();
    return Piece{std::move(reply.body), size};
  }
  const std::string_view given = reply.content_range;
  const auto size = detail::parse_number<std::uint64_t>(given.substr(given.find('/') + 1));
  if (!size || !given.starts_with(fmt::format("bytes {}-", range.first)) ||
      reply.body.size() != std::min(range.end, *size) - range.first) {
    throw Error{ErrorCode::unavailable, "S3: a reply is not the range that was asked for"};
  }
  return Piece{std::move(reply.body), *size};
}

void Bucket::remove(std::string_view key) {
  send({.method = "DELETE", .url = url_of(key)}, "NoSuchKey");
}

// libcurl signs a query as it is written, so its parameters are in order, and each has an `=`.
void Bucket::list(const std::function<bool(std::string_view, std::uint64_t)>& visit) {
  for (std::string next;;) {
    const XmlElement page = expected(
        send({.url = fmt::format("{}?{}list-type=2&prefix={}", root_, next, escape_url(prefix_))}),
        "ListBucketResult");
    for (const XmlElement& entry : page.children) {
      if (entry.name != "Contents") continue;
      const std::string key = text_in(entry, "Key").erase(0, prefix_.size());
      const auto size = detail::parse_number<std::uint64_t>(text_in(entry, "Size"));
      // Some tools mark a folder with an empty object.
      if (!key.empty() && !key.ends_with('/') && !visit(key, size.value_or(0))) return;
    }
    if (text_in(page, "IsTruncated") != "true") return;
    const std::string token = text_in(page, "NextContinuationToken");
    if (token.empty())
      throw Error{ErrorCode::unavailable, "S3: a listing does not say how it goes on"};
    next = fmt::format("continuation-token={}&", escape_url(token));
  }
}

Bucket::Parts Bucket::begin_parts(std::string key) {
  const XmlElement begun = expected(send({.method = "POST", .url = url_of(key) + "?uploads="}),
                                    "InitiateMultipartUploadResult");
  return {std::move(key), escape_url(text_in(begun, "UploadId"))};
}

void Bucket::add_part(Parts& parts, std::string_view bytes) {
  const std::string url = fmt::format("{}?partNumber={}&uploadId={}", url_of(parts.key),
                                      parts.tags.size() + 1, parts.upload);
  parts.tags.push_back(send({.method = "PUT", .url = url, .body = bytes}).etag);
}

void Bucket::finish(const Parts& parts) {
  std::string list = "<CompleteMultipartUpload>";
  for (std::size_t i = 0; i < parts.tags.size(); ++i) {
    list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                        detail::escape_xml(parts.tags[i]));
  }
  list += "</CompleteMultipartUpload>";
  const std::string url = fmt::format("{}?uploadId={}", url_of(parts.key), parts.upload);
  expected(send({.method = "POST", .url = url, .body = list, .patience = 5min}),
           "CompleteMultipartUploadResult");
}

void Bucket::drop_parts(std::string_view key) {
  const std::string url =
      fmt::format("{}?prefix={}&uploads=", root_, escape_url(prefix_ + std::string{key}));
  for (const XmlElement& entry :
       expected(send({.url = url}), "ListMultipartUploadsResult").children) {
    if (entry.name != "Upload") continue;
    send(
        {.method = "DELETE",
         .url = fmt::format("{}?uploadId={}", url_of(key), escape_url(text_in(entry, "UploadId")))},
        "NoSuchUpload");
  }
}

}  // namespace st5800::mock
