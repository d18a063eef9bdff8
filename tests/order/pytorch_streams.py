"""A training loop that prefetches its batches in a second stream. It needs a GPU and PyTorch.

Under cudacheck it must get no finding. With --early it reads a result before waiting for it.
"""

import sys

import torch


def main() -> None:
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 512), torch.nn.ReLU(), torch.nn.Linear(512, 1024)).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    side = torch.cuda.Stream()
    staging = [torch.empty(256, 1024).pin_memory() for _ in range(2)]
    uploaded = [torch.cuda.Event() for _ in range(2)]
    result = torch.empty(256, 1024).pin_memory()

    def prefetch(step: int) -> torch.Tensor:
        uploaded[step % 2].synchronize()
        staging[step % 2].normal_()
        with torch.cuda.stream(side):
            batch = staging[step % 2].to("cuda", non_blocking=True)
            uploaded[step % 2].record()
        return batch

    total = 0.0
    upcoming = prefetch(0)
    for step in range(1, 100):
        torch.cuda.current_stream().wait_stream(side)
        batch = upcoming
        batch.record_stream(torch.cuda.current_stream())
        upcoming = prefetch(step)
        output = model(batch)
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(output, batch).backward()
        optimizer.step()
        result.copy_(output.detach(), non_blocking=True)
        if "--early" not in sys.argv:
            torch.cuda.current_stream().synchronize()
        total += float(result[100, 0])
    torch.cuda.synchronize()
    print(f"ok {total:.4f}")


main()
