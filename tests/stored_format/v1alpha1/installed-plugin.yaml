example.com/v1/teamlabel/.kustodian-receipt.json: "{\n  \"source\": \"http://127.0.0.1:32480/shop.git//plugins?ref=b77173048d11d136d6b494d2f0701a0065ff9d62\"\
  ,\n  \"commit\": \"b77173048d11d136d6b494d2f0701a0065ff9d62\",\n  \"digest\": \"sha256:b2570e5906c9355b7dfddf3e0475f423ae04e712d5575202af5d6c888c76262d\"\
  \n}\n"
example.com/v1/teamlabel/TeamLabel.py: "from kustodian.sdk import Transformer\n\n\nclass TeamLabel(Transformer):\n\
  \    team: str\n\n    def transform(self, resources, context):\n        for resource in resources:\n         \
  \   resource.set(\"metadata\", \"labels\", \"team\", to=self.team)\n"
