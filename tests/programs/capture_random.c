#include "capture_random.h"
