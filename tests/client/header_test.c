/* Built as strict C99, to show that perch.h is. */
#include "perch/perch.h"

int main(void) {
  perch_client* client = NULL;
  const perch_status status = perch_open(NULL, &client);
  perch_close(client);
  return status != PERCH_OK || perch_version()[0] == '\0';
}
