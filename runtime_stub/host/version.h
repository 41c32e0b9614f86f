// The namespace of the host runtime, which keeps the copies in different projects apart.
#pragma once

// A project's CMakeLists.txt defines this from the runtime's text, so only identical copies share their symbols.
#ifndef INGOT_HOST_VERSION
#define INGOT_HOST_VERSION v1
#endif

#define INGOT_HOST_BEGIN  \
  namespace ingot::host { \
  inline namespace INGOT_HOST_VERSION {
#define INGOT_HOST_END \
  }                    \
  }
