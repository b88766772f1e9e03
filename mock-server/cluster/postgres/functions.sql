-- The query language's functions, under their sql_name(). Each does what its twin in
-- index/sqlite/functions.cpp does. Text is bytea, and a time or a timestamp is in milliseconds.

CREATE FUNCTION out_of_range() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
  RAISE numeric_value_out_of_range USING MESSAGE = 'a value is out of range, or was divided by zero';
END $$;

-- Text

CREATE FUNCTION to_text(bytea) RETURNS text STABLE RETURN convert_from($1, 'UTF8');
CREATE FUNCTION to_bytes(text) RETURNS bytea STABLE RETURN convert_to($1, 'UTF8');

CREATE FUNCTION "cell UCASE"(bytea) RETURNS bytea STABLE
  RETURN to_bytes(upper(to_text($1) COLLATE "und-x-icu"));
CREATE FUNCTION "cell LCASE"(bytea) RETURNS bytea STABLE
  RETURN to_bytes(lower(to_text($1) COLLATE "und-x-icu"));
CREATE FUNCTION "cell LTRIM"(bytea) RETURNS bytea STABLE RETURN ltrim($1, ' ');
CREATE FUNCTION "cell RTRIM"(bytea) RETURNS bytea STABLE RETURN rtrim($1, ' ');
CREATE FUNCTION "cell LENGTH"(bytea) RETURNS bigint STABLE RETURN length(rtrim($1, ' '), 'UTF8');
CREATE FUNCTION "cell CONCAT"(bytea, bytea) RETURNS bytea STABLE RETURN $1 || $2;
CREATE FUNCTION "cell ||"(bytea, bytea) RETURNS bytea STABLE RETURN $1 || $2;
CREATE FUNCTION "cell LIKE"(bytea, bytea) RETURNS boolean STABLE
  RETURN to_text($1) COLLATE "C" LIKE to_text($2) ESCAPE '';

CREATE FUNCTION "cell SUBSTRING"(bytea, bigint, bigint) RETURNS bytea STABLE STRICT
  RETURN CASE WHEN $2 < 1 OR $3 < 0 THEN int8send(out_of_range())
    ELSE to_bytes(substr(to_text($1), least($2, length($1) + 1)::int, least($3, length($1))::int))
  END;

CREATE FUNCTION "cell LOCATE"(bytea, bytea, bigint DEFAULT 1) RETURNS bigint STABLE STRICT
  RETURN CASE WHEN $3 < 1 THEN out_of_range()
    WHEN $3 - 1 > length($2, 'UTF8') THEN 0
    ELSE coalesce(nullif(strpos(substr(to_text($2), $3::int), to_text($1)), 0) + $3 - 1, 0)
  END;

-- Numbers. PostgreSQL itself refuses an overflow, and a division by zero.

CREATE FUNCTION finite(float8) RETURNS float8 STABLE STRICT
  RETURN CASE WHEN abs($1) < 'Infinity' THEN $1 ELSE out_of_range() END;

-- For operands that cannot overflow. PostgreSQL refuses a result that is too small, which is 0.
CREATE FUNCTION tiny(a float8, b float8, divide boolean) RETURNS float8
LANGUAGE plpgsql STABLE STRICT AS $$ BEGIN
  RETURN CASE WHEN divide THEN a / b ELSE a * b END;
EXCEPTION WHEN numeric_value_out_of_range THEN RETURN 0;
END $$;

CREATE FUNCTION "cell +"(bigint, bigint) RETURNS bigint STABLE RETURN $1 + $2;
CREATE FUNCTION "cell -"(bigint, bigint) RETURNS bigint STABLE RETURN $1 - $2;
CREATE FUNCTION "cell *"(bigint, bigint) RETURNS bigint STABLE RETURN $1 * $2;
CREATE FUNCTION "cell /"(bigint, bigint) RETURNS bigint STABLE RETURN $1 / $2;
CREATE FUNCTION "cell -"(bigint) RETURNS bigint STABLE RETURN 0 - $1;
CREATE FUNCTION "cell ABS"(bigint) RETURNS bigint STABLE RETURN abs($1);
CREATE FUNCTION "cell CAST AS BIGINT"(bigint) RETURNS bigint STABLE RETURN $1;

CREATE FUNCTION "cell +"(float8, float8) RETURNS float8 STABLE RETURN finite($1 + $2);
CREATE FUNCTION "cell -"(float8, float8) RETURNS float8 STABLE RETURN finite($1 - $2);
CREATE FUNCTION "cell *"(float8, float8) RETURNS float8 STABLE
  RETURN finite(CASE WHEN least(abs($1), abs($2)) < 1e-150 THEN tiny($1, $2, false) ELSE $1 * $2 END);
CREATE FUNCTION "cell /"(float8, float8) RETURNS float8 STABLE
  RETURN finite(CASE WHEN abs($1) < 1e-150 OR abs($2) > 1e150 THEN tiny($1, $2, true) ELSE $1 / $2 END);
CREATE FUNCTION "cell -"(float8) RETURNS float8 STABLE RETURN finite(0 - $1);
CREATE FUNCTION "cell ABS"(float8) RETURNS float8 STABLE RETURN abs($1);
CREATE FUNCTION "cell CAST AS BIGINT"(float8) RETURNS bigint STABLE RETURN trunc($1)::bigint;
CREATE FUNCTION "cell CAST AS DOUBLE"(float8) RETURNS float8 STABLE RETURN $1;

-- Times

CREATE FUNCTION to_instant(bigint) RETURNS timestamp STABLE
  RETURN date '1970-01-01' + ($1 / 86400000)::int + $1 % 86400000 * interval '1 millisecond';
CREATE FUNCTION to_milliseconds(timestamp) RETURNS bigint STABLE
  RETURN extract(epoch FROM $1) * 1000;

CREATE FUNCTION "cell YEAR"(bigint) RETURNS bigint STABLE RETURN extract(year FROM to_instant($1));
CREATE FUNCTION "cell MONTH"(bigint) RETURNS bigint STABLE RETURN extract(month FROM to_instant($1));
CREATE FUNCTION "cell DAY"(bigint) RETURNS bigint STABLE RETURN extract(day FROM to_instant($1));
CREATE FUNCTION "cell HOUR"(bigint) RETURNS bigint STABLE RETURN extract(hour FROM to_instant($1));
CREATE FUNCTION "cell MINUTE"(bigint) RETURNS bigint STABLE
  RETURN extract(minute FROM to_instant($1));
CREATE FUNCTION "cell SECOND"(bigint) RETURNS bigint STABLE
  RETURN floor(extract(second FROM to_instant($1)));

-- The length of an interval. Both are null for the fraction, which is a nanosecond.
CREATE FUNCTION milliseconds_in(bytea) RETURNS bigint IMMUTABLE
  RETURN CASE $1 WHEN 'SQL_TSI_SECOND' THEN 1000 WHEN 'SQL_TSI_MINUTE' THEN 60000
    WHEN 'SQL_TSI_HOUR' THEN 3600000 WHEN 'SQL_TSI_DAY' THEN 86400000
    WHEN 'SQL_TSI_WEEK' THEN 604800000 END;
CREATE FUNCTION months_in(bytea) RETURNS bigint IMMUTABLE
  RETURN CASE $1 WHEN 'SQL_TSI_MONTH' THEN 1 WHEN 'SQL_TSI_QUARTER' THEN 3
    WHEN 'SQL_TSI_YEAR' THEN 12 END;

-- A day that the new month lacks becomes its last.
CREATE FUNCTION add_months(bigint, bigint) RETURNS bigint STABLE
  RETURN to_milliseconds(to_instant($1) + make_interval(months => $2::int));

CREATE FUNCTION "cell TIMESTAMPADD"(unit bytea, steps bigint, start bigint) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
  moved bigint := coalesce(add_months(start, steps * months_in(unit)),
                           start + coalesce(steps * milliseconds_in(unit), steps / 1000000));
BEGIN
  RETURN CASE WHEN moved >= to_milliseconds('0001-01-01') AND moved < to_milliseconds('10000-01-01')
    THEN moved ELSE out_of_range() END;
END $$;

CREATE FUNCTION "cell TIMESTAMPDIFF"(unit bytea, start bigint, finish bigint) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
  early bigint := least(start, finish);
  late bigint := greatest(start, finish);
  months bigint;
BEGIN
  IF months_in(unit) IS NULL THEN
    RETURN coalesce((finish - start) / milliseconds_in(unit), (finish - start) * 1000000);
  END IF;
  months := 12 * ("cell YEAR"(late) - "cell YEAR"(early)) + "cell MONTH"(late) - "cell MONTH"(early);
  IF add_months(early, months) > late THEN months := months - 1; END IF;
  RETURN CASE WHEN finish < start THEN -months ELSE months END / months_in(unit);
END $$;
