import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { LatestRequest, SLOW_RESPONSE_MS } from "../../src/core/latest-request";

/** Run a request that the test settles, and record the calls of its callbacks. */
function startRequest(latest: LatestRequest) {
  const results: unknown[] = [];
  const onSlow = mock.fn();
  let resolveResponse: (value: string) => void;
  let rejectResponse: (error: Error) => void;
  const response = new Promise<string>((resolve, reject) => {
    [resolveResponse, rejectResponse] = [resolve, reject];
  });
  const completion = latest.run(response, (result) => results.push(result), onSlow);
  const settle = (result: string | Error) => {
    if (result instanceof Error) rejectResponse(result);
    else resolveResponse(result);
    return completion;
  };
  return { results, onSlow, settle };
}

test("start returns a predicate that is false after the next start or cancel", () => {
  const latest = new LatestRequest();
  const [isFirstLatest, isSecondLatest] = [latest.start(), latest.start()];
  assert.deepEqual([isFirstLatest(), isSecondLatest()], [false, true]);
  latest.cancel();
  assert.equal(isSecondLatest(), false);
});

test("run passes the response or the error to onResult", async () => {
  for (const result of ["page 1", new Error("No page 1")]) {
    const request = startRequest(new LatestRequest());
    await request.settle(result);
    assert.deepEqual(request.results, [result]);
  }
});

test("run discards stale responses and errors in any order of arrival", async () => {
  const latest = new LatestRequest();
  const [first, second, third, fourth] = [1, 2, 3, 4].map(() => startRequest(latest));
  await first.settle("page 1");
  await fourth.settle("page 4");
  await second.settle("page 2");
  await third.settle(new Error("No page 3"));
  assert.deepEqual([...first.results, ...second.results, ...third.results], []);
  assert.deepEqual(fourth.results, ["page 4"]);
});

test("cancel discards the pending response of its own instance only", async () => {
  const latest = new LatestRequest();
  const [canceled, independent] = [startRequest(latest), startRequest(new LatestRequest())];
  latest.cancel();
  await Promise.all([canceled.settle("page 1"), independent.settle("page 2")]);
  assert.deepEqual([canceled.results, independent.results], [[], ["page 2"]]);
});

test("run calls onSlow after the delay, for the latest request only", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const latest = new LatestRequest();
  const [stale, current] = [startRequest(latest), startRequest(latest)];
  context.mock.timers.tick(SLOW_RESPONSE_MS - 1);
  assert.equal(current.onSlow.mock.callCount(), 0);
  context.mock.timers.tick(1);
  assert.deepEqual([stale.onSlow.mock.callCount(), current.onSlow.mock.callCount()], [0, 1]);
});

test("run does not call onSlow after the response has arrived", async (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const request = startRequest(new LatestRequest());
  await request.settle("page 1");
  context.mock.timers.tick(SLOW_RESPONSE_MS);
  assert.equal(request.onSlow.mock.callCount(), 0);
});
