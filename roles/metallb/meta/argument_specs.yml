---
argument_specs:
  main:
    short_description: Configure MetalLB once it really works
    description:
      - Waits for an installed or upgraded MetalLB, then dry-runs, applies and verifies address pools
        with their layer 2 or BGP advertisement and peers.
      - Run it on one host that has kubectl and a kubeconfig. The host needs no Python.
    author: The kube-converge contributors
    options:
      metallb_addresses:
        description: The ranges or CIDRs of the pool O(metallb_pool_name). Defaults to C(metal_lb_ip_range).
        type: list
        elements: str
      metallb_pools:
        description: Further pools, or all of them. Each is a name and the fields of an IPAddressPool's C(spec).
        type: list
        elements: dict
        default: []
        options:
          name: { type: str, required: true, description: The IPAddressPool's name. }
          addresses: { type: list, elements: str, required: true, description: Its ranges or CIDRs. }
          autoAssign: { type: bool, description: Whether a Service gets an address without asking for this pool. }
          avoidBuggyIPs: { type: bool, description: Leave out addresses that end in .0 or .255. }
          serviceAllocation: { type: dict, description: Which Services and namespaces may use the pool. }
      metallb_mode:
        description: How addresses are announced. Defaults to C(metal_lb_mode), else V(layer2).
        type: str
        choices: [layer2, bgp]
      metallb_interfaces:
        description: In layer 2 mode, announce only on these interfaces. Defaults to C(metal_lb_interfaces).
        type: list
        elements: str
      metallb_bgp_peers:
        description:
          - In BGP mode, the peers, each a name and the fields of a BGPPeer's C(spec).
          - Defaults to one peer made of C(metal_lb_bgp_my_asn), C(metal_lb_bgp_peer_asn) and C(metal_lb_bgp_peer_address).
        type: list
        elements: dict
        options:
          name: { type: str, required: true, description: The BGPPeer's name. }
          myASN: { type: int, required: true, description: The cluster's AS number. }
          peerASN: { type: int, description: The peer's AS number. }
          localASN: { type: int, description: Another AS number to show to this peer. }
          dynamicASN: { type: str, choices: [internal, external], description: Detect the peer's AS number. }
          peerAddress: { type: str, description: The address to dial. }
          peerPort: { type: int, description: The port to dial. }
          interface: { type: str, description: The interface of an unnumbered session. }
          sourceAddress: { type: str, description: The address to dial from. }
          routerID: { type: str, description: The router ID to announce. }
          holdTime: { type: str, description: The requested hold time. }
          keepaliveTime: { type: str, description: The requested keepalive time. }
          connectTime: { type: str, description: The time between attempts to connect. }
          nodeSelectors: { type: list, elements: dict, description: Connect only from these nodes. }
          passwordSecret: { type: dict, description: The Secret that holds the password. An inline password is not taken. }
          bfdProfile: { type: str, description: The name of a BFDProfile. }
          vrf: { type: str, description: The host's VRF to connect through. }
          ebgpMultiHop: { type: bool, description: The peer is several hops away. }
          enableGracefulRestart: { type: bool, description: Keep routes while the speaker restarts. }
          dualStackAddressFamily: { type: bool, description: Announce both address families in one session. }
      metallb_pool_name:
        description: The IPAddressPool's name.
        type: str
        default: first-pool
      metallb_advertisement_name:
        description: The L2Advertisement's or BGPAdvertisement's name.
        type: str
        default: default
      metallb_namespace:
        description: Where MetalLB is installed.
        type: str
        default: metallb-system
      metallb_controller_name:
        description: The controller's Deployment. The Helm chart calls it V(metallb-controller).
        type: str
        default: controller
      metallb_speaker_name:
        description: The speakers' DaemonSet. The Helm chart calls it V(metallb-speaker).
        type: str
        default: speaker
      metallb_webhook_service:
        description: The webhook's Service, if the role does not find the webhook by its configuration.
        type: str
        default: ""
      metallb_manifest:
        description: The path, on the host, of the manifest that installs MetalLB. If set, wait until the cluster matches it.
        type: str
        default: ""
      metallb_controller_version:
        description: If set, wait until the controller has this image tag. Defaults to C(metal_lb_controller_tag_version).
        type: str
      metallb_speaker_version:
        description: The same for the speakers. Defaults to C(metal_lb_speaker_tag_version), else the controller's version.
        type: str
      metallb_image_repository:
        description: What comes before C(/controller:TAG) in the expected image.
        type: str
        default: quay.io/metallb
      metallb_kubectl:
        description: The command that applies the objects. Defaults to C(k3s_kubectl_binary), else V(k3s kubectl).
        type: str
      metallb_kubeconfig:
        description: The path of a kubeconfig on the host, for both the checks and kubectl.
        type: str
        default: ""
      metallb_context:
        description: The kubeconfig's context, for both the checks and kubectl.
        type: str
        default: ""
      metallb_timeout:
        description: The limit of each wait, in seconds or as V(5m). Defaults to C(metal_lb_available_timeout), else 240.
        type: raw
      metallb_settle_time:
        description: Seconds that MetalLB gets to object to a changed configuration.
        type: int
        default: 5
      metallb_fail_after:
        description: End a wait that has shown a fault for this long, in seconds or as V(1m). By default a fault is waited out.
        type: raw
        default: ""
      metallb_fail_on:
        description: Only these reasons count as faults. Without O(metallb_fail_after), they end a wait at once.
        type: list
        elements: str
        default: []
      metallb_progress:
        description: Whether a wait prints what it is waiting for.
        type: bool
        default: true
      metallb_retries:
        description: How often a failed read or apply is tried again.
        type: int
        default: 5
      metallb_delay:
        description: Seconds between those attempts.
        type: int
        default: 3
