// Draws one scene (see scene.py) with vis-network. Labels and tooltips are only ever set as text.
function drawScene(vis, container, scene, onPick) {
  const nodes = scene.nodes.map((node) => ({
    id: node.id,
    x: node.x,
    y: node.y,
    size: node.radius,
    label: node.label || undefined,
    title: asText(node.tooltip),
    color: node.colour,
  }));
  const edges = scene.edges.map((edge) => ({
    id: edge.id,
    from: edge.from,
    to: edge.to,
    width: edge.width,
    title: asText(edge.tooltip),
    color: edge.colour,
  }));
  const network = new vis.Network(container, { nodes, edges }, {
    physics: { enabled: false },
    layout: { improvedLayout: false },
    interaction: { dragNodes: false, zoomView: false, hover: true, tooltipDelay: 80, selectConnectedEdges: false },
    nodes: {
      shape: "dot",
      borderWidth: 0,
      font: { size: 12, color: scene.text, strokeWidth: 3, strokeColor: scene.background, face: "sans-serif" },
    },
    edges: { smooth: false, hoverWidth: 2 },
  });

  const at = new Map(scene.nodes.map((node) => [node.id, node]));
  network.on("beforeDrawing", (context) => {
    context.lineCap = "round";
    for (const [colour, width] of [[scene.truth, 11], [scene.background, 8]]) {
      context.beginPath();
      for (const edge of scene.edges.filter((edge) => edge.outlined)) {
        context.moveTo(at.get(edge.from).x, at.get(edge.from).y);
        context.lineTo(at.get(edge.to).x, at.get(edge.to).y);
      }
      context.strokeStyle = colour;
      context.lineWidth = width;
      context.stroke();
    }
  });

  const fit = () => network.moveTo({
    position: { x: scene.width / 2, y: scene.height / 2 },
    scale: Math.max(0.1, Math.min(container.clientWidth / scene.width, container.clientHeight / scene.height)),
  });
  network.on("resize", () => setTimeout(fit));
  network.on("doubleClick", fit);
  fit();
  // The wheel scrolls the page; with Ctrl held (or a pinch) it zooms.
  container.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    network.moveTo({ scale: network.getScale() * (event.deltaY < 0 ? 1.15 : 1 / 1.15) });
  }, { passive: false });

  if (onPick) {
    network.on("click", (event) => {
      if (event.nodes.length) return onPick({ node: at.get(event.nodes[0]).key });
      const edge = scene.edges.find((edge) => edge.id === event.edges[0]);
      const { x, y } = event.pointer.canvas;
      onPick(edge ? { edge: [at.get(edge.from).key, at.get(edge.to).key] } : { point: [x, y] });
    });
  }
  container.network = network;
  container.scene = scene;
  return network;
}

function asText(text) {
  const element = document.createElement("span");
  element.textContent = text;
  return element;
}
