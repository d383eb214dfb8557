apiVersion: v1
data:
    PASSWORD: ENC[AES256_GCM,data:KQdDkQHII+PFA87q,iv:9m9PLSdozLNeLbne34Pn+va6lZtlWNTkTugJQc5ETqs=,tag:YoTYWFz2YAr8XceInETSmw==,type:str]
kind: Secret
metadata:
    name: login
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAybFBaM3RRYXN2MEpjVWI1
            VWZLOFgyblJJcHkyd3FFd0p6TGx4Z0VhZ1dVCjAvSkx1emVFK3NjMVpFckVHd0Nn
            ZitZZmZuaXNLUFV2eEpwMWtLa29lRzQKLS0tIHpTd3h5V09MM0dka2RDb1FXaU56
            S0ZrWFV3MUZ6aXAxNGlmQjJkTnpwNGcKdR2mp45W5Pn/SgWUlaJojA5J59Bb9Hac
            Nh5txC3LjPM1umwx5n2mdbZMoxEs+YARZBcY74XD+WLITfUB/2QexA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1e4sqxxqyenrdellk4k4juc8990z6gen0x70g2zrqneklwccsnd6q460025
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2027-01-05T18:07:29Z"
    mac: ENC[AES256_GCM,data:jGtjtXifYF7PYcEpfCB0f4gg917CbvdMUUwVmZrtVEHLMn72FJlSnOOp93t4eDee2gENFrExtTLQsDcju6lNlCnhdv3/eUXRo9p0Tquihqn7T8ZIlhDLZDAcGNw/UTOsnFLrhbzHbw7AWioeP+P7MpDXd5lST8EXxp3dtowh3mc=,iv:+8uHLg4ef9ZSCa0fb1lSLq85GZtJ6c3oygPzi8Ll1SA=,tag:B+G7DRwrmGJrftD9sO7mQw==,type:str]
    version: 3.13.1
