#pragma once

#include "mock-server/protocol/call.hpp"

/// The work of each endpoint. They throw Failure, Crash, Disconnect and whatever the Archive does.
namespace st5800::mock::endpoints {

Answer get_configuration(Call& call);
Answer get_date(Call& call);
Answer store(Call& call);
Answer store_both(Call& call);
Answer store_metadata(Call& call);
Answer retrieve(Call& call);
Answer retrieve_metadata(Call& call);
Answer remove(Call& call);
Answer check_indexed(Call& call);
Answer query(Call& call);
Answer query_select(Call& call);
Answer get_values(Call& call);

}  // namespace st5800::mock::endpoints
