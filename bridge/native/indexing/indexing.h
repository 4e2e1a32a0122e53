// What the indexing family shares with the other hooks.
#pragma once
#include "hooks/hooks.h"

// For a call of np.add.at. It may give PASS_ON.
PyObject *add_at(const Call *call);
