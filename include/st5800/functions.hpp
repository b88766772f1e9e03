#pragma once

#include <st5800/condition.hpp>
#include <st5800/export.hpp>

/// The functions that a live cell supports, for use in a Condition:
///
///     fn::lower(field("dc.title")).contains("harbour")
///
/// A function of a field that an object lacks has no value, so no comparison with it holds.
/// Positions count characters from 1.
namespace st5800::fn {

ST5800_API Term upper(Term text);
ST5800_API Term lower(Term text);
/// Without leading blanks, or without trailing ones.
ST5800_API Term ltrim(Term text);
ST5800_API Term rtrim(Term text);
/// Characters, not counting trailing blanks.
ST5800_API Term length(Term text);
/// SQL's `left || right`.
ST5800_API Term concat(Term left, Term right);
ST5800_API Term substring(Term text, Term start, Term count);
/// Where `part` first stands in `text`, from `start` on, or 0.
ST5800_API Term locate(Term part, Term text);
ST5800_API Term locate(Term part, Term text, Term start);

ST5800_API Term abs(Term number);

enum class Interval { second, minute, hour, day, week, month, quarter, year };

ST5800_API Term timestamp_add(Interval unit, Term count, Term instant);
/// Whole intervals, which are negative if `to` is earlier. Sun does not promise `week` here.
ST5800_API Term timestamp_diff(Interval unit, Term from, Term to);
/// That part of a time or a timestamp.
ST5800_API Term hour(Term time);
ST5800_API Term minute(Term time);
ST5800_API Term second(Term time);

/// By the cell's clock, which is read again for each page.
ST5800_API Term current_date();
ST5800_API Term current_time();
ST5800_API Term current_timestamp();

}  // namespace st5800::fn
