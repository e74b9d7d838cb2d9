// Starts Swagger UI on /docs.

const root = new URL(".", location.href);

const START = "start here";
let tables = [];

/** The uploads that the other examples need, each as an operation of its own at the top of the page. */
function withFirstUploads(specification) {
  const { tags, paths, "x-first-uploads": uploads } = specification;
  const { responses } = paths["/v1/models/{ref}"].put;
  const added = uploads.map(({ name, summary, query, type, body }) => {
    const parameters = Object.entries(query).map(([name, example]) => ({
      name,
      in: "query",
      example,
      schema: { type: "string" },
    }));
    const content = { [type]: { schema: { type: typeof body }, example: body } };
    const put = {
      tags: [START],
      operationId: `store_${name}`,
      summary,
      parameters,
      requestBody: { content },
      responses,
    };
    return [`/v1/models/${name}`, { put }];
  });
  const start = {
    name: START,
    description: "Run these first. They store the models that the other examples ask about.",
  };
  return { ...specification, tags: [start, ...tags], paths: { ...Object.fromEntries(added), ...paths } };
}

/** Each CSV example that needs query parameters, with the end of its path. */
function tablesIn({ paths }) {
  return Object.entries(paths).flatMap(([path, { post }]) => {
    const { example, "x-query": query } = post?.requestBody?.content["text/csv"] ?? {};
    return query ? [{ ending: path.slice(path.lastIndexOf("/")), example, query }] : [];
  });
}

const updateJsonSpec = (update) => (specification) => {
  tables = tablesIn(specification);
  return update(withFirstUploads(specification));
};

SwaggerUIBundle({
  url: "openapi.yaml",
  dom_id: "#reference",
  plugins: [() => ({ statePlugins: { spec: { wrapActions: { updateJsonSpec } } } })],
  deepLinking: true,
  tryItOutEnabled: true,
  displayRequestDuration: true,
  defaultModelsExpandDepth: 0,
  // By default it sends the specification to swagger.io.
  validatorUrl: null,
  requestInterceptor(request) {
    const url = new URL(request.url, root);
    const table = tables.find(({ ending, example }) => url.pathname.endsWith(ending) && example === request.body);
    if (table && !url.search) url.search = new URLSearchParams(table.query);
    // The specification's paths start at the root, which a proxy may have put under a prefix.
    request.url = (url.href.startsWith(root.href) ? url : new URL(`.${url.pathname}${url.search}`, root)).href;
    return request;
  },
});
