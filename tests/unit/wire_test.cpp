#include "sdk/wire/documents.hpp"
#include "sdk/wire/failures.hpp"
#include "sdk/wire/page_reader.hpp"
#include "sdk/wire/values.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/statements.hpp"

#include <gtest/gtest.h>

namespace st5800::detail::wire::wire_test {
namespace {

using namespace std::chrono_literals;

const ObjectId an_id =
    ObjectId::parse("02000000008068d24d03df11f2a9b2cafecafecafe000000000200000000");

TEST(Values, TravelAsTheProtocolShows) {
  const std::vector<std::pair<Value, std::string>> cases{
      {-42, "L-42"},
      {3.25, "D400a000000000000"},
      {"Hello", "SSGVsbG8="},
      {"", "S"},
      {Bytes{0xbe, 0xef}, "Bvu8="},
      {2008y / 6 / 10, "d2008-06-10"},
      {17h + 26min + 59s, "t17:26:59"},
      {Timestamp{1213118819123ms}, "T2008-06-10T17:26:59.123Z"},
      {an_id, "XAgAAAACAaNJNA98R8qmyyv7K/sr+AAAAAAIAAAAA"},
  };
  for (const auto& [value, text] : cases) {
    EXPECT_EQ(encode_value(value), text);
    EXPECT_EQ(decode_value(text).variant(), value.variant());
  }
  EXPECT_EQ(decode_value("Cw6k="), Value{"é"});
  EXPECT_EQ(decode_value("D1"), Value{5e-324});
  for (const char* bad : {"", "N", "L", "L1x", "D", "Dxyz", "SSGVsbG8", "S=AAA", "SA===", "S!!!!",
                          "S    ", "XAAAA", "d2007-02-31"}) {
    EXPECT_THROW(decode_value(bad), Malformed) << bad;
  }
}

TEST(Records, OfALegacyClientAreReadByTheSchema) {
  const std::string system = write_system_record({.id = an_id, .size = 3});
  for (const std::string version : {"", "<version value='1.1'/>"}) {
    std::string reply = "<relationalMD>" + version;
    reply +=
        "<attributes><attribute name='t.l' value=\"-7\"/>"
        "<attribute name='t.s' value=\"L5\"/></attributes></relationalMD>";
    reply += system;
    const Record record = read_record(reply, an_id, test::recorded_schema().schema());
    EXPECT_EQ(record.fields, (Metadata{{"t.l", -7}, {"t.s", "L5"}}));
  }
  // Such a record is not even escaped, yet its data can still be checked.
  EXPECT_EQ(read_system_record("<relationalMD a='R&D'/>" + system, an_id).size, 3U);
}

TEST(Replies, CutAtAnyByteAreSeenToBeCut) {
  const std::vector<std::string> select{"t.s"};
  const std::string page =
      write_binary_page({{an_id}, test::list_of({Value{"x"}}), "beef", 7}, select);
  EXPECT_EQ(read_binary_page(page, select).cookie, "beef");
  for (std::size_t size = 0; size < page.size(); ++size) {
    EXPECT_THROW(read_binary_page(page.substr(0, size), select), Truncated) << size;
  }
  const Schema schema = test::recorded_schema().schema();
  const std::string record = write_metadata({{"t.s", "x"}}) + write_system_record({.id = an_id});
  for (std::size_t size = 0; size + 1 < record.size(); ++size) {
    EXPECT_THROW(read_record(record.substr(0, size), an_id, schema), Truncated) << size;
    EXPECT_THROW(read_system_record(record.substr(0, size), an_id), Truncated) << size;
  }
}

TEST(Replies, ThatWentWrongBeforeTheyWereCutAreMalformed) {
  try {
    read_receipt("<html><body>busy");
    ADD_FAILURE();
  } catch (const Malformed& error) {
    EXPECT_STREQ(error.what(), "it holds 'html' instead of 'systemMD'");
  }
}

TEST(Failures, AreReadFromTheirWordsAndNotFromEchoedValues) {
  const std::string archive = "com.sun.honeycomb.common.ArchiveException: ";
  const std::string emd = "com.sun.honeycomb.emd.common.EMDException: ";
  const std::vector<std::tuple<int, std::string, Meaning>> cases{
      {503, "server request handling disabled", Meaning::not_ready},
      {400, "java.io.IOException: Premature EOF", Meaning::not_ready},
      {400, archive + "Error opening fragments for oid", Meaning::passing},
      {400, archive + "something new", Meaning::passing},
      {400, "Failed to delete - only deleted 3", Meaning::passing},
      {400, "com.sun.honeycomb.hadb.NoConnectionException", Meaning::passing},
      {400, emd + "SQL query failed [select]:[HADB-E-00224: timeout]:[]", Meaning::passing},
      {400, emd + "SQL query failed [select]:[HADB-E-20005: type]:[]", Meaning::refused},
      {400, emd + "SQL query failed [select]:[Syntax]:[S'HADB-E-00224']", Meaning::refused},
      {400, emd + "No such attribute: 'OAException Error opening fragments'", Meaning::refused},
      {400, archive + "capacity limit reached, cannot store object", Meaning::full},
      {400, "Failed to retrieve the metadata [Deleted]", Meaning::no_such_object},
      {400, "Failed to retrieve the metadata [Error opening fragments]", Meaning::passing},
      {400, "something new", Meaning::refused},
      {404, "com.sun.honeycomb.common.DeletedObjectException", Meaning::no_such_object},
      {424, "com.sun.honeycomb.common.ObjectCorruptedException", Meaning::corrupt},
      {500, "java.lang.NullPointerException", Meaning::refused},
      {500, "java.lang.OutOfMemoryError", Meaning::passing},
      {502, "Bad Gateway", Meaning::passing},
      {400, emd + "java.sql.SQLException: HADB-E-00224: Operation timed out", Meaning::passing},
      {400, emd + "com.sun.hadb.jdbc.DbException: HADB-E-04192: No memory", Meaning::passing},
      {400, emd + "java.sql.SQLException: HADB-E-20005: type", Meaning::refused},
      {400, emd + "java.sql.SQLException: Connection refused", Meaning::passing},
      {400, emd + "Couldn't find the HADB table for [dc]", Meaning::passing},
      {400, emd + "Failed to connect to node 103", Meaning::passing},
      {400, emd + "too many failures trying to merge query results", Meaning::passing},
      {400, emd + "Failed to retrieve the cacheId value [Error opening]", Meaning::passing},
      {400, "com.sun.honeycomb.emd.common.EMDCommException: Couldn't send", Meaning::passing},
      {400, "Failed to check if cache contains OID [02]", Meaning::passing},
      {404, "null online disks array", Meaning::not_ready},
  };
  for (const auto& [status, message, meaning] : cases) {
    const Diagnosis diagnosis =
        diagnose({status, message, "partial output" + message + '\n', true});
    EXPECT_EQ(diagnosis.meaning, meaning) << message;
    EXPECT_EQ(diagnosis.message, message);
  }
}

TEST(Failures, WithNoClassNameMayPassUnlessTheyAreKnownMistakes) {
  const auto meaning = [](std::string_view message) {
    return diagnose({400, message, message, true}, true).meaning;
  };
  for (const char* fault :
       {"Failed to create fragment set object for oid [02]", "Failed to get object size at end.",
        "Failed to get metadata field from the fragments", "Error getting information from",
        "null"}) {
    EXPECT_EQ(meaning(fault), Meaning::passing) << fault;
  }
  for (const char* mistake :
       {"invalid identifier: x", "Cannot delete an object with an unexpired retention time"}) {
    EXPECT_EQ(meaning(mistake), Meaning::refused) << mistake;
  }
}

TEST(Failures, OfAnythingButTheCellSayNothingAboutAnObject) {
  const std::vector<std::pair<int, Meaning>> cases{
      {200, Meaning::not_a_cell},  {302, Meaning::not_a_cell}, {400, Meaning::turned_away},
      {403, Meaning::turned_away}, {404, Meaning::not_a_cell}, {410, Meaning::not_a_cell},
      {424, Meaning::turned_away}, {429, Meaning::not_ready},  {503, Meaning::passing}};
  for (const auto& [status, meaning] : cases) {
    EXPECT_EQ(diagnose({status, "Words", "<html>", false}, true).meaning, meaning) << status;
  }
}

}  // namespace
}  // namespace st5800::detail::wire::wire_test
