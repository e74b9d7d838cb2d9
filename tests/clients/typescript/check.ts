// Uses the manual's example, which the test writes beside this file.

import { chanceOfBurglary, client } from "./manual.js";

const params = { path: { ref: "burglary" } };
const refusal = (evidence: Record<string, string>) => chanceOfBurglary(evidence).catch((error: Error) => error.message);

const batch = await client.POST("/v1/models/{ref}/classify", {
  params,
  body: { target: "Burglary", cases: [{ evidence: {} }, { evidence: { Alarm: "ture" } }] },
});
const event = await client.POST("/v1/models/{ref}/probability", { params, body: { event: "Burglary" } });
const exported = await client.GET("/v1/models/{ref}/export", { params });
const sample = await client.POST("/v1/models/{ref}/sample", {
  params: { ...params, query: { format: "csv" } },
  body: { count: 1 },
  parseAs: "text",
});

// The types must be real ones: `any` would let these through.
// @ts-expect-error
export const text: string | undefined = event.data?.probability;
// @ts-expect-error
export const number: number | undefined = event.error?.near_matches?.[0];
// @ts-expect-error
export const misspelt = () => client.POST("/v1/models/{ref}/probability", { params, body: { evnt: "Alarm" } });

console.log(
  JSON.stringify({
    chance: await chanceOfBurglary({ JohnCalls: true, MaryCalls: true }),
    refusals: [await refusal({ JonCalls: "true" }), await refusal({ Zzzzzz: "true" })],
    cases: batch.data?.results?.map((each) => each.label ?? each.error?.near_matches),
    prior: event.data?.probability,
    version: event.data?.model.version,
    kind: exported.data?.kind,
    header: sample.data?.split(",")[0],
  }),
);
