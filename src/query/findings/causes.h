#pragma once

#include "query/causes/causes.h"
