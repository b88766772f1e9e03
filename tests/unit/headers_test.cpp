// What the public headers let an application write. It is outside the library's namespace, as an
// application is.

#include <st5800/st5800.hpp>

#include <gtest/gtest.h>

#include <string>

namespace headers_test {
namespace {

using namespace st5800;

template <typename Left, typename Right>
constexpr bool equates = requires(Left left, Right right) { left == right; };
template <typename Left, typename Right>
constexpr bool orders = requires(Left left, Right right) { left < right; };

static_assert(!equates<ObjectId, const char*> && !equates<std::string, ObjectId>);
static_assert(!orders<ObjectId, int> && !orders<std::string, int>);
static_assert(equates<Term, ObjectId> && equates<const char*, Term> && orders<int, Term>);

static_assert(ST5800_VERSION_AT_LEAST(1, 0) && ST5800_VERSION_AT_LEAST(0, 99));
static_assert(ST5800_VERSION_AT_LEAST(ST5800_VERSION_MAJOR, ST5800_VERSION_MINOR));
static_assert(!ST5800_VERSION_AT_LEAST(ST5800_VERSION_MAJOR, ST5800_VERSION_MINOR + 1));

TEST(Headers, NameTheRemedyForAQueryOutsideTheGrammar) {
  try {
    const Query refused{"COALESCE(t.n, t.m) = 1"};
    FAIL() << "it was accepted";
  } catch (const Error& error) {
    EXPECT_EQ(error.detail().remedies, std::set{Remedy::verbatim});
  }
}

}  // namespace
}  // namespace headers_test
