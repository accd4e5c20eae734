// Frames the report. Airflow's own frame lets no link leave it, and ignores the tab's button.
const { createElement } = globalThis.React;
const { useLocation, useParams } = globalThis.ReactRouterDOM;

const report = new URL(".", import.meta.url).pathname;
const tab = new URL("../plugin/data-quality", import.meta.url).pathname;

function followAddress({ target: { contentWindow: page } }) {
  const show = () => history.replaceState(history.state, "", tab + page.location.pathname + page.location.hash);
  show();
  // Choosing one of a page's results loads nothing.
  page.addEventListener("hashchange", show);
}

globalThis.AirflowPlugin = function DataQuality() {
  const { key, hash } = useLocation();
  const asked = `/${useParams()["*"] ?? ""}`;
  return createElement("iframe", {
    key,
    title: "Data quality",
    src: asked.startsWith(report) ? asked + hash : report,
    sandbox: "allow-same-origin allow-top-navigation-by-user-activation allow-popups allow-popups-to-escape-sandbox",
    style: { border: "none", display: "block", height: "100%", width: "100%" },
    onLoad: followAddress,
  });
};
