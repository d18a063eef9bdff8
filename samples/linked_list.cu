// A linked list is copied to the device, but its links still hold host addresses.
// Build with -DFIXED for the corrected program.
// says: a copy moves pointers, not what they point to
#include <cstdio>

struct Node {
  int value;
  Node* next;
};

__global__ void sum_list(Node* head) {
  for (Node* node = head->next; node != nullptr; node = node->next)
    head->value += node->value;  // expect: shallow-copy
}

int main() {
  Node nodes[3], *d_nodes;
  cudaMalloc(&d_nodes, sizeof nodes);
#ifdef FIXED
  Node* first = d_nodes;
#else
  Node* first = nodes;
#endif
  for (int i = 0; i < 3; i++) nodes[i] = {i + 1, i < 2 ? first + i + 1 : nullptr};
  cudaMemcpy(d_nodes, nodes, sizeof nodes, cudaMemcpyHostToDevice);
  sum_list<<<1, 1>>>(d_nodes);
  cudaMemcpy(nodes, d_nodes, sizeof nodes, cudaMemcpyDeviceToHost);
  cudaFree(d_nodes);
  puts(nodes[0].value == 6 ? "ok" : "wrong");
}
