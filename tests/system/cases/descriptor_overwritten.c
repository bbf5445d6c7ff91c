// expect: right
// In the second call the array holds its own length, and the loop cuts it short.
#include "case.h"

struct Vector {
  int* length;
  int* data;
};

KERNEL void kernel(const struct Vector* v) {
  for (int i = 0; i < *v->length; i++)
    v->data[i] = 70;
}

int main(void) {
  int* data = random_ints(301);
  data[300] = 100;
  kernel(&(struct Vector){data + 300, data + 200});
  data[40] = 190;
  kernel(&(struct Vector){data + 40, data});
  PRINT(data, 301);
}
