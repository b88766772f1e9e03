#pragma once

/// Stores, finds, fetches and deletes an object, and prints what happened.
void round_trip(const char* address);
