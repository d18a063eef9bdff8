/* Links the library, whose constructors then run before the checker's. */
#include <stdio.h>

int Compute(void);

int main(void) { return printf("result %d\n", Compute()) < 0; }
